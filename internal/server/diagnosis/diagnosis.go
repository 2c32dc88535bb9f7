// Package diagnosis looks for what in a cluster defeats its policies, and tells the operator.
package diagnosis

import (
	"context"
	"slices"
	"sync"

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
	"github.com/claimcheck/claimcheck/pkg/engine"
)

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

// Monitor checks for each problem whenever something changes that bears on it.
type Monitor struct {
	state    *cluster.State
	client   rest.Interface
	metadata metadata.Interface

	checks  *controller.Loop[Problem]
	tenants *brokenTenants
	present sync.Map
	// crdGeneration is the Tenant CRD's at the last look: 0 if it was missing, nil before the first.
	crdGeneration *int64
}

// NewMonitor takes a client that can read any path as JSON. It must be called before the state runs.
func NewMonitor(cached *cluster.State, e *engine.Engine, client rest.Interface, metadataClient metadata.Interface) *Monitor {
	m := &Monitor{state: cached, client: client, metadata: metadataClient, tenants: newBrokenTenants(cached.Tenants, e)}
	m.checks = controller.NewLoop("Cannot check the installation", m.check)
	cached.Webhooks.OnChange(func(string, *state.CapsuleWebhooks, *state.CapsuleWebhooks) { m.checks.Add(CapsuleClaimWebhook) })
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

// Run checks until the context ends.
func (m *Monitor) Run(ctx context.Context) {
	for problem := range advice {
		m.checks.Add(problem)
	}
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
	switch problem {
	case CapsuleClaimWebhook:
		found, err := m.state.CapsuleWebhooks(ctx)
		return found.Claims, err
	case TenantFieldsPruned:
		return m.checkTenantCRD(ctx)
	default:
		return m.deviceAPITooOld(ctx)
	}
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
