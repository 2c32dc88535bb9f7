// Package diagnosis looks for what in a cluster defeats its policies, and tells the operator.
package diagnosis

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/server/controller"
	"github.com/claimcheck/claimcheck/internal/server/metrics"
	"github.com/claimcheck/claimcheck/internal/state"
	"github.com/claimcheck/claimcheck/internal/state/cluster"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Problem names something wrong with the installation. It is the metric's label.
type Problem string

// The problems.
const (
	CapsuleClaimWebhook  Problem = "CapsuleClaimWebhook"
	CapsuleDeviceWebhook Problem = "CapsuleDeviceWebhook"
	TenantFieldsPruned   Problem = "TenantFieldsPruned"
	DeviceAPITooOld      Problem = "DeviceAPITooOld"
)

var advice = map[Problem]string{
	CapsuleClaimWebhook:  state.CapsuleClaimAdvice.String(),
	CapsuleDeviceWebhook: state.CapsuleDeviceAdvice.String(),
	TenantFieldsPruned: "a rule of the Tenant has lost its storage, devices, conditions or mutate, which this Capsule does not store; " +
		"an administrator can put that rule in a ClaimPolicy",
	DeviceAPITooOld: "the cluster serves resource.k8s.io in neither v1 nor v1beta2, so its device claims are not judged; " +
		"an administrator must enable one of them",
}

// Monitor checks for each problem whenever something changes that bears on it.
type Monitor struct {
	state    *cluster.State
	client   rest.Interface
	metadata metadata.Interface

	checks  *controller.Loop[Problem]
	tenants *storedTenants
	// dropsRules is set if the Tenant CRD or Capsule's webhook can take a rule out.
	dropsRules atomic.Bool
	present    sync.Map
	// crdGeneration is the Tenant CRD's at the last look: 0 if it was missing, nil before the first.
	crdGeneration *int64
}

// NewMonitor takes a client that can read any path as JSON. It must be called before the state runs.
func NewMonitor(cached *cluster.State, e *engine.Engine, client rest.Interface, metadataClient metadata.Interface) *Monitor {
	m := &Monitor{state: cached, client: client, metadata: metadataClient}
	m.checks = controller.NewLoop("Cannot check the installation", m.check)
	m.tenants = newStoredTenants(cached.Tenants, e, func() { m.checks.Add(TenantFieldsPruned) })
	cached.Webhooks.OnChange(func(string, *state.CapsuleWebhooks, *state.CapsuleWebhooks) { m.checkAll() })
	return m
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

// HasLostRules reports whether the stored Tenant seems to lack a rule that was applied.
func (m *Monitor) HasLostRules(tenantName string) bool {
	_, lost := m.tenants.stripped.Load(tenantName)
	return lost
}

// WarningsFor is for a Tenant that is being saved.
func (m *Monitor) WarningsFor(saved *tenant.Tenant) []string {
	if m.dropsRules.Load() && tenant.SeemsToHaveLostRules(saved) {
		return []string{advice[TenantFieldsPruned]}
	}
	return nil
}

func (m *Monitor) checkAll() {
	for problem := range advice {
		m.checks.Add(problem)
	}
}

// Run checks until the context ends.
func (m *Monitor) Run(ctx context.Context) {
	m.checkAll()
	controller.OnChange(ctx, m.metadata, func() { m.checks.Add(TenantFieldsPruned) }, tenantCRD)
	// kube-apiserver registers an APIService for each version that it serves itself.
	controller.OnChange(ctx, m.metadata, func() { m.checks.Add(DeviceAPITooOld) }, controller.Target{Resource: controller.APIServices})
	go m.tenants.loop.Run(ctx, 1)
	m.checks.Run(ctx, len(advice))
}

func (m *Monitor) check(ctx context.Context, problem Problem) error {
	present, err := m.has(ctx, problem)
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	gauge := metrics.InstallationProblems.WithLabelValues(string(problem))
	if !present {
		gauge.Set(0)
		m.present.Delete(problem)
		return nil
	}
	gauge.Set(1)
	if _, known := m.present.Swap(problem, true); !known {
		klog.ErrorS(nil, "The installation has a problem", "problem", problem, "advice", advice[problem])
	}
	return nil
}

func (m *Monitor) has(ctx context.Context, problem Problem) (bool, error) {
	if problem == DeviceAPITooOld {
		return m.deviceAPITooOld(ctx)
	}
	if problem == TenantFieldsPruned {
		return m.tenantsHaveLostRules(ctx)
	}
	capsule, err := m.state.CapsuleWebhooks(ctx)
	if problem == CapsuleClaimWebhook {
		return capsule.Claims, err
	}
	return capsule.Devices, err
}

func (m *Monitor) tenantsHaveLostRules(ctx context.Context) (bool, error) {
	// This comes first, since the cache of Tenants depends on it.
	prunes, err := m.checkTenantCRD(ctx)
	capsule, capsuleErr := m.state.CapsuleWebhooks(ctx)
	if capsuleErr != nil {
		return false, capsuleErr
	}
	m.dropsRules.Store(prunes || capsule.Namespaces)
	names := m.tenants.strippedNames()
	if !m.dropsRules.Load() || len(names) == 0 {
		return false, err
	}
	klog.InfoS("Tenants have lost rules", "tenants", names[:min(len(names), 20)], "count", len(names))
	return true, err
}

func (m *Monitor) deviceAPITooOld(ctx context.Context) (bool, error) {
	var group metav1.APIGroup
	if err := m.read(ctx, "/apis/"+kinds.ResourceClaim.Best().Group, &group); err != nil {
		return false, err
	}
	return !slices.ContainsFunc(group.Versions, func(version metav1.GroupVersionForDiscovery) bool {
		return slices.Contains(kinds.ResourceClaim.APIVersions, version.GroupVersion)
	}), nil
}
