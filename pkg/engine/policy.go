package engine

import (
	"reflect"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// renderedNamespaces bounds how many namespaces' renderings one Tenant keeps.
const renderedNamespaces = 4096

// Policy is one version of a Tenant. It is compiled once, when a claim first needs it.
type Policy struct {
	Tenant *tenant.Tenant

	once     sync.Once
	compiled *rules
}

// NewPolicy wraps a Tenant, which must not change afterwards.
func NewPolicy(t *tenant.Tenant) *Policy { return &Policy{Tenant: t} }

// DecodePolicy reads a Tenant from JSON. It remembers the last few, since whoever assumes a Tenant
// asks about many claims under it.
func (e *Engine) DecodePolicy(encoded []byte) (*Policy, error) {
	if policy, ok := e.programs.policies.Get(string(encoded)); ok {
		return policy, nil
	}
	decoded, err := tenant.Decode(encoded)
	if err != nil {
		return nil, err
	}
	policy := NewPolicy(decoded)
	e.programs.policies.Add(string(encoded), policy)
	return policy, nil
}

type rules struct {
	owners                    []tenant.Subject
	ownersBroken              bool
	storageClasses            *classList
	deviceClasses             *classList
	blocks                    []*block
	admissionTurn, reviewTurn chan struct{}
	// rendered maps a namespace's name to its rendering. It is nil if no rule has a template.
	rendered *lru.Cache[string, rendering]
}

type rendering struct {
	namespace *corev1.Namespace
	blocks    []*block
}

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
		for _, source := range spec.Blocks {
			compiled := compileBlock(source)
			if hasTemplates(&source) {
				compiled.template = new(source)
			} else {
				compiled.dropWrittenSelectors()
			}
			p.compiled.blocks = append(p.compiled.blocks, compiled)
		}
		if slices.ContainsFunc(p.compiled.blocks, func(b *block) bool { return b.template != nil }) {
			p.compiled.rendered = newCache[rendering](renderedNamespaces)
		}
	})
	return p.compiled
}

// blocksIn returns the blocks with their templates rendered for the namespace.
func (p *Policy) blocksIn(namespace *corev1.Namespace) []*block {
	compiled := p.rules()
	if compiled.rendered == nil {
		return compiled.blocks
	}
	// A State never changes an object in place, so for a cached namespace this compares two pointers.
	if cached, ok := compiled.rendered.Get(namespace.Name); ok && reflect.DeepEqual(cached.namespace, namespace) {
		return cached.blocks
	}
	blocks := slices.Clone(compiled.blocks)
	render := newRenderer(p.Tenant, namespace)
	for i, b := range blocks {
		if b.template != nil && b.selects(namespace) {
			blocks[i] = compileBlock(b.template.Rewrite(render))
		}
	}
	compiled.rendered.Add(namespace.Name, rendering{namespace, blocks})
	return blocks
}
