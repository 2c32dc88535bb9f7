package cluster

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

func (s *State) followClaimPolicies() {
	s.PolicyCache = addMirror(s, kinds.ClaimPolicy, keepClaimPolicy)
	outdate := func(string, *engine.ClaimPolicy, *engine.ClaimPolicy) {
		s.policySet.Store(new(sync.OnceValue(func() *engine.ClaimPolicies { return engine.NewClaimPolicies(s.PolicyCache.AllCached()) })))
	}
	s.PolicyCache.OnChange(outdate)
	outdate("", nil, nil)
}

// keepClaimPolicy keeps what has been compiled for as long as the spec stays the same.
func keepClaimPolicy(object engine.Object, cached *engine.ClaimPolicy) *engine.ClaimPolicy {
	policy := object.(*tenant.ClaimPolicy)
	if cached != nil && cached.Object.UID == policy.UID && cached.Object.Generation == policy.Generation {
		return cached
	}
	policy.Annotations = nil
	return engine.NewClaimPolicy(policy)
}

// ClaimPolicies asks kube-apiserver if the cache is stale, or the CRD is missing.
func (s *State) ClaimPolicies(ctx context.Context) (*engine.ClaimPolicies, error) {
	if s.PolicyCache.isWantedAndFresh() {
		return s.CachedClaimPolicies(), nil
	}
	live, err := s.PolicyCache.readAllLive(ctx, metav1.NamespaceAll)
	return engine.NewClaimPolicies(live), err
}

// CachedClaimPolicies returns the policies, however old the cache is.
func (s *State) CachedClaimPolicies() *engine.ClaimPolicies { return (*s.policySet.Load())() }
