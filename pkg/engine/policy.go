package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// Policy is one version of a Tenant. It is compiled once, when a claim first needs it.
type Policy struct {
	Tenant *tenant.Tenant

	rules    func() *rules
	pools    func() []labels.Selector
	merged   atomic.Pointer[merged]
	combined atomic.Pointer[combination]
}

// NewPolicy wraps a Tenant, which must not change afterwards.
func NewPolicy(t *tenant.Tenant) *Policy {
	return &Policy{
		Tenant: t,
		rules:  sync.OnceValue(func() *rules { return compileRules(t) }),
		pools:  sync.OnceValue(func() []labels.Selector { return compilePools(tenant.Parse(t).Blocks, newRenderer(t, nil)) }),
	}
}

// DecodePolicy reads a Tenant from JSON. It remembers the last few, since whoever assumes a Tenant
// asks about many claims under it.
func (e *Engine) DecodePolicy(encoded []byte) (*Policy, error) {
	if policy, ok := e.caches.assumed.get(string(encoded)); ok {
		return policy, nil
	}
	decoded, err := tenant.Decode[tenant.Tenant](encoded)
	if err != nil {
		return nil, err
	}
	policy := NewPolicy(decoded)
	e.caches.assumed.add(string(encoded), policy, len(encoded)*decodedPerByte+policy.rules().renderedSize)
	return policy, nil
}

// Over returns the policy that merge makes of this one and the stored one. It keeps the last.
func (p *Policy) Over(stored *Policy, merge func(written, stored *tenant.Tenant) *tenant.Tenant) *Policy {
	last := p.merged.Load()
	if last == nil || last.stored != stored {
		last = &merged{stored, NewPolicy(merge(p.Tenant, stored.Tenant))}
		p.merged.Store(last)
	}
	return last.result
}

type merged struct{ stored, result *Policy }

// rules are a compiled Tenant.
type rules struct {
	owners         []tenant.Subject
	ownersBroken   bool
	storageClasses *classList
	deviceClasses  *classList
	blocks         []*block
	// perNamespace is set if a block must be rendered for each namespace.
	perNamespace bool
	// renderedSize is what the templates that read only the Tenant have produced.
	renderedSize int

	admissionTurn, reviewTurn chan struct{}
}

func compileRules(t *tenant.Tenant) *rules {
	spec := tenant.Parse(t)
	spec.ValidateClassLists()
	compiled := &rules{
		admissionTurn:  make(chan struct{}, 1),
		reviewTurn:     make(chan struct{}, 1),
		owners:         spec.Owners,
		ownersBroken:   len(spec.OwnerFaults) > 0,
		storageClasses: compileClassList(spec.StorageClasses),
		deviceClasses:  compileClassList(spec.DeviceClasses),
	}
	render := newRenderer(t, nil)
	compiled.blocks = compileBlocks(spec.Blocks, render)
	compiled.perNamespace, compiled.renderedSize = hasTemplates(compiled.blocks), render.spent
	return compiled
}

// compileBlocks renders the templates that read only the Tenant. With no renderer, it leaves all for later.
func compileBlocks(sources []tenant.Block, render *renderer) (blocks []*block) {
	for _, source := range sources {
		var b *block
		switch {
		case !source.HasValue(isTemplate):
			b = compileBlock(source)
		case render != nil && !source.HasValue(mayReadNamespace):
			b = compileBlock(source.Rewrite(render.field))
		default:
			b = compileBlock(source)
			b.template = new(source)
		}
		blocks = append(blocks, b)
	}
	return blocks
}

func hasTemplates(blocks []*block) bool {
	return slices.ContainsFunc(blocks, func(b *block) bool { return b.template != nil })
}
