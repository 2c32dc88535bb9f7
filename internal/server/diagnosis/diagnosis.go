// Package diagnosis looks for what in a cluster defeats its policies, and tells the operator.
package diagnosis

import (
	"context"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/claimcheck/claimcheck/internal/server/metrics"
	"github.com/claimcheck/claimcheck/internal/state/cluster"
	"github.com/claimcheck/claimcheck/pkg/apis/review/validation"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

const interval = 10 * time.Second

// Problem names something wrong with the installation. It is the metric's label.
type Problem string

// The problems.
const (
	CapsuleClaimWebhook Problem = "CapsuleClaimWebhook"
	TenantFieldsPruned  Problem = "TenantFieldsPruned"
	DeviceAPITooOld     Problem = "DeviceAPITooOld"
)

var advice = map[Problem]string{
	CapsuleClaimWebhook: "Capsule's own claim webhook is registered, and may refuse what claimcheck allows; " +
		"an administrator can set webhooks.hooks.persistentvolumeclaims.enabled=false in Capsule's chart",
	TenantFieldsPruned: "the cluster's Tenant CRD drops storage, devices, conditions or mutate from rules without a word; " +
		"an administrator must upgrade Capsule's CRDs and apply the Tenants again",
	DeviceAPITooOld: "the cluster serves resource.k8s.io in neither v1 nor v1beta2, so its device claims are not judged; " +
		"an administrator must enable one of them",
}

// Monitor checks the cluster again and again.
type Monitor struct {
	state  *cluster.State
	engine *engine.Engine
	client rest.Interface

	present sync.Map
	// crdGeneration is the Tenant CRD's at the last look: 0 if it was missing, nil before the first.
	crdGeneration *int64
	// broken holds the result for each version of a Tenant that has been checked.
	broken map[*engine.Policy]bool
}

// NewMonitor takes a client that can read any path as JSON.
func NewMonitor(state *cluster.State, e *engine.Engine, client rest.Interface) *Monitor {
	return &Monitor{state: state, engine: e, client: client}
}

// Warnings returns advice for those of the problems that the cluster has.
func (m *Monitor) Warnings(problems ...Problem) []string {
	var warnings []string
	for _, problem := range problems {
		if _, present := m.present.Load(problem); present {
			warnings = append(warnings, advice[problem])
		}
	}
	return warnings
}

// Run checks until the context ends.
func (m *Monitor) Run(ctx context.Context) {
	go wait.UntilWithContext(ctx, m.countBrokenPolicies, interval)
	// This one reads a cache, so reviews can follow it closely.
	go m.watch(ctx, CapsuleClaimWebhook, 250*time.Millisecond, func(ctx context.Context) (bool, error) {
		found, err := m.state.CapsuleWebhooks(ctx)
		return found.Claims, err
	})
	go m.watch(ctx, DeviceAPITooOld, interval, m.deviceAPITooOld)
	m.watch(ctx, TenantFieldsPruned, interval, m.checkTenantCRD)
}

func (m *Monitor) watch(ctx context.Context, problem Problem, every time.Duration, check func(context.Context) (bool, error)) {
	gauge := metrics.InstallationProblems.WithLabelValues(string(problem))
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, interval)
		defer cancel()
		switch present, err := check(ctx); {
		case err != nil && !apierrors.IsNotFound(err):
			klog.V(2).InfoS("Cannot check the installation", "problem", problem, "err", err)
		case present:
			gauge.Set(1)
			if _, known := m.present.Swap(problem, true); !known {
				klog.ErrorS(nil, "The installation has a problem", "problem", problem, "advice", advice[problem])
			}
		default:
			gauge.Set(0)
			m.present.Delete(problem)
		}
	}, every)
}

func (m *Monitor) deviceAPITooOld(ctx context.Context) (bool, error) {
	var group struct {
		Versions []struct {
			GroupVersion string `json:"groupVersion"`
		} `json:"versions"`
	}
	if err := m.read(ctx, "/apis/resource.k8s.io", &group); err != nil {
		return false, err
	}
	for _, version := range group.Versions {
		if slices.Contains(validation.DeviceAPIVersions, version.GroupVersion) {
			return false, nil
		}
	}
	return true, nil
}

func (m *Monitor) countBrokenPolicies(ctx context.Context) {
	checked, count := map[*engine.Policy]bool{}, 0
	for _, policy := range m.state.Policies() {
		broken, known := m.broken[policy]
		if !known {
			started := time.Now()
			errs := m.engine.ValidateTenant(policy.Tenant, nil)
			if broken = len(errs) > 0; broken {
				klog.ErrorS(errs.ToAggregate(), "A stored Tenant is invalid", "tenant", policy.Tenant.Name)
			}
			// Compiling every condition of a large cluster takes a while: use a twentieth of a core.
			select {
			case <-time.After(19 * time.Since(started)):
			case <-ctx.Done():
				return
			}
		}
		if checked[policy] = broken; broken {
			count++
		}
	}
	m.broken = checked
	metrics.BrokenPolicies.Set(float64(count))
}
