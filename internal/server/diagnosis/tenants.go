package diagnosis

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/claimcheck/claimcheck/internal/server/controller"
	"github.com/claimcheck/claimcheck/internal/server/metrics"
	"github.com/claimcheck/claimcheck/internal/state/cluster"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// brokenTenants counts the stored Tenants that are invalid. Its loop must have one worker.
type brokenTenants struct {
	tenants *cluster.Mirror[engine.Policy]
	engine  *engine.Engine
	loop    *controller.Loop[string]
	broken  sets.Set[string]
}

func newBrokenTenants(tenants *cluster.Mirror[engine.Policy], e *engine.Engine) *brokenTenants {
	b := &brokenTenants{tenants: tenants, engine: e, broken: sets.New[string]()}
	b.loop = controller.NewLoop("Cannot validate a Tenant", b.validate)
	tenants.OnChange(func(name string, _, _ *engine.Policy) { b.loop.Add(name) })
	return b
}

func (b *brokenTenants) validate(ctx context.Context, name string) error {
	started := time.Now()
	b.broken.Delete(name)
	if policy := b.tenants.Cached(name); policy != nil {
		if errs := b.engine.ValidateTenant(policy.Tenant, nil); len(errs) > 0 {
			b.broken.Insert(name)
			klog.ErrorS(errs[0], "A stored Tenant is invalid", "tenant", name, "errors", len(errs))
		}
	}
	metrics.BrokenPolicies.Set(float64(b.broken.Len()))
	// Compiling every condition of a large cluster takes a while: use a twentieth of a core.
	select {
	case <-time.After(19 * time.Since(started)):
	case <-ctx.Done():
	}
	return nil
}
