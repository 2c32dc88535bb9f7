package diagnosis

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/claimcheck/claimcheck/internal/server/controller"
	"github.com/claimcheck/claimcheck/internal/server/metrics"
	"github.com/claimcheck/claimcheck/internal/state/cluster"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// storedTenants looks at each Tenant as it is stored. Its loop must have one worker.
type storedTenants struct {
	tenants *cluster.Mirror[engine.Policy]
	engine  *engine.Engine
	loop    *controller.Loop[string]
	broken  sets.Set[string]
	// stripped has the names of those that seem to have lost a rule, and onStripped hears of a change to it.
	stripped   sync.Map
	onStripped func()
}

func newStoredTenants(tenants *cluster.Mirror[engine.Policy], e *engine.Engine, onStripped func()) *storedTenants {
	s := &storedTenants{tenants: tenants, engine: e, broken: sets.New[string](), onStripped: onStripped}
	s.loop = controller.NewLoop("Cannot validate a Tenant", s.examine)
	tenants.OnChange(func(name string, _, _ *engine.Policy) { s.loop.Add(name) })
	return s
}

func (s *storedTenants) examine(ctx context.Context, name string) error {
	started, brokenBefore := time.Now(), s.broken.Len()
	s.broken.Delete(name)
	policy := s.tenants.Cached(name)
	if policy != nil {
		if errs := s.engine.ValidateTenant(policy.Tenant, nil); len(errs) > 0 {
			s.broken.Insert(name)
			klog.ErrorS(errs[0], "A stored Tenant is invalid", "tenant", name, "errors", len(errs))
		}
	}
	metrics.BrokenPolicies.Add(float64(s.broken.Len() - brokenBefore))
	if policy != nil && tenant.SeemsToHaveLostRules(policy.Tenant) {
		s.stripped.Store(name, true)
		s.onStripped()
	} else if _, was := s.stripped.LoadAndDelete(name); was {
		s.onStripped()
	}

	// Compiling every condition of a large cluster takes a while: use a twentieth of a core.
	select {
	case <-time.After(19 * time.Since(started)):
	case <-ctx.Done():
	}
	return nil
}

func (s *storedTenants) strippedNames() (names []string) {
	for name := range s.stripped.Range {
		names = append(names, name.(string))
	}
	return names
}
