package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// ClaimPolicy is one version of a ClaimPolicy. Its blocks are compiled once, for all its Tenants.
type ClaimPolicy struct {
	Object *tenant.ClaimPolicy

	order int32
	// tenants is nil, and names is empty, if it rules no Tenant out.
	tenants labels.Selector
	names   sets.Set[string]
	blocks  func() []*block
	pools   func() []labels.Selector
}

// NewClaimPolicy wraps a policy, which must not change afterwards.
func NewClaimPolicy(object *tenant.ClaimPolicy) *ClaimPolicy {
	spec := tenant.ParsePolicy(object)
	return &ClaimPolicy{
		Object: object, order: spec.Order, tenants: compileSelector(spec.TenantSelector), names: sets.New(spec.TenantNames...),
		blocks: sync.OnceValue(func() []*block { return compileBlocks(spec.Blocks, nil) }),
		pools:  sync.OnceValue(func() []labels.Selector { return compilePools(spec.Blocks, nil) }),
	}
}

// DecodeClaimPolicy is DecodePolicy for a ClaimPolicy.
func (e *Engine) DecodeClaimPolicy(encoded []byte) (*ClaimPolicy, error) {
	if policy, ok := e.caches.assumedPolicies.get(string(encoded)); ok {
		return policy, nil
	}
	decoded, err := tenant.Decode[tenant.ClaimPolicy](encoded)
	if err != nil {
		return nil, err
	}
	policy := NewClaimPolicy(decoded)
	e.caches.assumedPolicies.add(string(encoded), policy, len(encoded)*decodedPerByte)
	return policy, nil
}

// Selects reports whether the Tenant gets the policy's rules.
func (p *ClaimPolicy) Selects(t *tenant.Tenant) bool {
	return (len(p.names) == 0 || p.names.Has(t.Name)) && (p.tenants == nil || p.tenants.Matches(labels.Set(t.Labels)))
}

// ClaimPolicies is all the policies of a cluster at one moment. A nil set is empty.
type ClaimPolicies struct {
	ordered []*ClaimPolicy
	// general and byTenant have the positions of the policies without and with tenantNames, so that a
	// policy for each of many Tenants does not make each Tenant look at all.
	general  []int
	byTenant map[string][]int
	// assumed is nil for a real cluster's set. It keeps a review's set from displacing that one in a Policy.
	assumed *atomic.Pointer[combination]
}

// NewClaimPolicies takes the policies in any order.
func NewClaimPolicies(policies []*ClaimPolicy) *ClaimPolicies {
	s := &ClaimPolicies{byTenant: map[string][]int{}}
	s.ordered = slices.SortedFunc(slices.Values(policies), func(a, b *ClaimPolicy) int {
		return cmp.Or(cmp.Compare(a.order, b.order), strings.Compare(a.Object.Name, b.Object.Name))
	})
	for i, policy := range s.ordered {
		if len(policy.names) == 0 {
			s.general = append(s.general, i)
		}
		for name := range policy.names {
			s.byTenant[name] = append(s.byTenant[name], i)
		}
	}
	return s
}

// All returns the policies in their order.
func (s *ClaimPolicies) All() []*ClaimPolicy {
	if s == nil {
		return nil
	}
	return s.ordered
}

// Assuming returns a set in which the policies replace those of their names.
func (s *ClaimPolicies) Assuming(byName map[string]*ClaimPolicy) *ClaimPolicies {
	kept := slices.DeleteFunc(slices.Clone(s.All()), func(p *ClaimPolicy) bool { return byName[p.Object.Name] != nil })
	assumed := NewClaimPolicies(slices.AppendSeq(kept, maps.Values(byName)))
	if s != nil {
		assumed.assumed = &atomic.Pointer[combination]{}
	}
	return assumed
}

// Selecting returns the Tenant's policies in their order.
func (s *ClaimPolicies) Selecting(t *tenant.Tenant) (selecting []*ClaimPolicy) {
	if s == nil {
		return nil
	}
	positions := slices.Concat(s.general, s.byTenant[t.Name])
	slices.Sort(positions)
	for _, i := range positions {
		if s.ordered[i].Selects(t) {
			selecting = append(selecting, s.ordered[i])
		}
	}
	return selecting
}

// combination is a Tenant with the rules that a set of policies gives it.
type combination struct {
	set         *ClaimPolicies
	own, result *Policy
}

// before returns the Tenant's Policy with the rules of its ClaimPolicies in front of its own.
func (s *ClaimPolicies) before(own *Policy) *Policy {
	if len(s.All()) == 0 {
		return own
	}
	slot := cmp.Or(s.assumed, &own.combined)
	if last := slot.Load(); last != nil && last.set == s && last.own == own {
		return last.result
	}
	result := own
	if selecting := s.Selecting(own.Tenant); len(selecting) > 0 {
		result = &Policy{Tenant: own.Tenant, rules: sync.OnceValue(func() *rules { return own.rules().after(selecting) })}
	}
	slot.Store(&combination{s, own, result})
	return result
}

func (r rules) after(policies []*ClaimPolicy) *rules {
	var blocks []*block
	for _, policy := range policies {
		blocks = append(blocks, policy.blocks()...)
	}
	r.blocks = append(blocks, r.blocks...)
	r.perNamespace = hasTemplates(r.blocks)
	return &r
}

// policyOf returns all the rules that hold for a Tenant, or nil if there is no such Tenant.
func (e *Engine) policyOf(ctx context.Context, tenantName string) (*Policy, error) {
	own, err := e.state.Policy(ctx, tenantName)
	if own == nil {
		return nil, err
	}
	policies, err := e.state.ClaimPolicies(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the ClaimPolicies: %w", err)
	}
	return policies.before(own), nil
}
