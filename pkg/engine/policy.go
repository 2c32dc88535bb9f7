package engine

import (
	"sync"
	"sync/atomic"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// Policy is one version of a Tenant. It is compiled once, when a claim first needs it.
type Policy struct {
	Tenant *tenant.Tenant

	once     sync.Once
	compiled *rules
	merged   atomic.Pointer[merged]
}

// NewPolicy wraps a Tenant, which must not change afterwards.
func NewPolicy(t *tenant.Tenant) *Policy { return &Policy{Tenant: t} }

// DecodePolicy reads a Tenant from JSON. It remembers the last few, since whoever assumes a Tenant
// asks about many claims under it.
func (e *Engine) DecodePolicy(encoded []byte) (*Policy, error) {
	if policy, ok := e.caches.policies.Get(string(encoded)); ok {
		return policy, nil
	}
	decoded, err := tenant.Decode(encoded)
	if err != nil {
		return nil, err
	}
	policy := NewPolicy(decoded)
	e.caches.policies.Add(string(encoded), policy)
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

type rules struct {
	owners                    []tenant.Subject
	ownersBroken              bool
	storageClasses            *classList
	deviceClasses             *classList
	blocks                    []*block
	admissionTurn, reviewTurn chan struct{}
	// id is set if a block must be rendered for each namespace.
	id policyID
}

// policyID stands for one version of a Tenant in a cache, without keeping that version alive.
type policyID *byte

func (p *Policy) rules() *rules {
	p.once.Do(func() {
		spec := tenant.Parse(p.Tenant)
		spec.ValidateClassLists()
		p.compiled = &rules{
			admissionTurn:  make(chan struct{}, 1),
			reviewTurn:     make(chan struct{}, 1),
			owners:         spec.Owners,
			ownersBroken:   len(spec.OwnerFaults) > 0,
			storageClasses: compileClassList(spec.StorageClasses),
			deviceClasses:  compileClassList(spec.DeviceClasses),
		}
		render := sync.OnceValue(func() renderer { return newRenderer(tenantValue(p.Tenant), templateValue{}) })
		for _, source := range spec.Blocks {
			var compiled *block
			switch {
			case !anyValue(&source, isTemplate):
				compiled = compileBlock(source).lean()
			case !anyValue(&source, mayReadNamespace):
				compiled = compileBlock(source.Rewrite(render())).lean()
			default:
				compiled = compileBlock(source)
				compiled.template, p.compiled.id = new(source), new(byte)
			}
			p.compiled.blocks = append(p.compiled.blocks, compiled)
		}
	})
	return p.compiled
}
