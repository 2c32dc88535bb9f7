// Package policystatus keeps each ClaimPolicy's status current. Every replica runs it: they write the
// same, so none waits for a lease.
package policystatus

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/server/controller"
	"github.com/claimcheck/claimcheck/internal/server/metrics"
	"github.com/claimcheck/claimcheck/internal/state/cluster"
	policyv1 "github.com/claimcheck/claimcheck/pkg/apis/policy/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// pause lets a burst of changes share one count.
const pause = 200 * time.Millisecond

// Writer counts the Tenants of all policies in one pass, and writes the statuses that differ.
type Writer struct {
	state  *cluster.State
	engine *engine.Engine
	client rest.Interface
	loop   *controller.Loop[struct{}]
	// known belongs to the loop's one worker.
	known  map[*engine.ClaimPolicy]*record
	broken int
}

// record is about one generation of a policy.
type record struct {
	firstError string
	written    policyv1.ClaimPolicyStatus
}

// New takes a client that can reach any path. It must be called before the state runs.
func New(state *cluster.State, e *engine.Engine, client rest.Interface) *Writer {
	w := &Writer{state: state, engine: e, client: client}
	w.loop = controller.NewLoop("Cannot write the status of a ClaimPolicy", w.sync)
	state.PolicyCache.OnChange(func(string, *engine.ClaimPolicy, *engine.ClaimPolicy) { w.loop.AddAfter(struct{}{}, pause) })
	state.Tenants.OnChange(func(_ string, old, current *engine.Policy) {
		if old == nil || current == nil || !maps.Equal(old.Tenant.Labels, current.Tenant.Labels) {
			w.loop.AddAfter(struct{}{}, pause)
		}
	})
	return w
}

// Run works until the context ends.
func (w *Writer) Run(ctx context.Context) { w.loop.Run(ctx, 1) }

func (w *Writer) sync(ctx context.Context, _ struct{}) (err error) {
	if !w.state.Tenants.IsFilled() {
		w.loop.AddAfter(struct{}{}, pause)
		return nil
	}
	policies, selected := w.state.CachedClaimPolicies(), map[*engine.ClaimPolicy]int32{}
	for _, own := range w.state.Tenants.AllCached() {
		for _, policy := range policies.Selecting(own.Tenant) {
			selected[policy]++
		}
	}
	known, broken := map[*engine.ClaimPolicy]*record{}, 0
	for _, policy := range policies.All() {
		r := w.recordOf(policy)
		known[policy] = r
		if r.firstError != "" {
			broken++
		}
		status := policyv1.ClaimPolicyStatus{ObservedGeneration: policy.Object.Generation, Valid: r.firstError == "", Message: r.firstError, Tenants: selected[policy]}
		if status == r.written {
			continue
		}
		if writeErr := w.write(ctx, policy.Object.Name, status); writeErr == nil {
			r.written = status
		} else {
			err = writeErr
		}
	}
	metrics.BrokenPolicies.Add(float64(broken - w.broken))
	w.known, w.broken = known, broken
	return err
}

func (w *Writer) recordOf(policy *engine.ClaimPolicy) *record {
	if r := w.known[policy]; r != nil {
		return r
	}
	r := &record{}
	_ = json.Unmarshal(policy.Object.Status, &r.written) // A new policy has none.
	if errs := w.engine.ValidateClaimPolicy(policy.Object); len(errs) > 0 {
		r.firstError = errs[0].Error()
		klog.ErrorS(errs[0], "A stored ClaimPolicy is invalid", "policy", policy.Object.Name, "errors", len(errs))
	}
	return r
}

func (w *Writer) write(ctx context.Context, name string, status policyv1.ClaimPolicyStatus) error {
	patch, err := json.Marshal(map[string]policyv1.ClaimPolicyStatus{"status": status})
	if err != nil {
		return err
	}
	err = kinds.ClaimPolicy.Path(w.client.Patch(types.MergePatchType), kinds.ClaimPolicy.APIVersions[0]).Name(name).SubResource("status").
		SetHeader("Accept", "application/json").Body(patch).Do(ctx).Error()
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
