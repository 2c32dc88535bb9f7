package check

import (
	"context"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/internal/forecast/admission"
	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// storedWorkloads maps each of the input's workloads to the cluster's. One that may not be read counts as new.
func (r *run) storedWorkloads(ctx context.Context, objects []manifest.Located) (map[engine.Object]engine.Object, error) {
	type reading struct {
		stored engine.Object
		err    error
	}
	workloads := slices.DeleteFunc(slices.Clone(objects), func(located manifest.Located) bool {
		return r.PolicyOnly || kinds.Of(located.Object).Role != kinds.Workload
	})
	stored := map[engine.Object]engine.Object{}
	for i, read := range ask.Each(workloads, nil, func(located manifest.Located) (read reading) {
		read.stored, read.err = r.Cluster.Get(ctx, kinds.Of(located.Object), located.GetNamespace(), located.GetName())
		return read
	}) {
		if read.err != nil && !apierrors.IsForbidden(read.err) {
			return nil, read.err
		}
		stored[workloads[i].Object] = read.stored
	}
	return stored, nil
}

// claimsOfWorkload takes a nil stored for a new workload.
func (r *run) claimsOfWorkload(ctx context.Context, located manifest.Located, stored engine.Object) ([]claim, error) {
	if set, exists := stored.(*appsv1.StatefulSet); exists {
		if refusal := admission.CheckClaimTemplates(located.Object.(*appsv1.StatefulSet), set); refusal != nil {
			result := report.Result{Kind: kinds.StatefulSet.Name, Namespace: set.Namespace, Name: set.Name, Source: located.Document.Source()}
			result.Conclude(reviewv1.Verdict{Decision: *refusal}, nil)
			r.report.Results = append(r.report.Results, result)
		}
	}
	first := claimsOf(located.Object, located.Document.Source())
	if stored != nil {
		r.rollOutVolumes(first, stored)
	}
	return withReplicas(first), r.rollOutDevices(ctx, located.Object, stored)
}

// rollOutVolumes lets the ephemeral volumes that stay as they are count only for added Pods, and frees the others.
func (r *run) rollOutVolumes(written []claim, stored engine.Object) {
	for _, old := range workload.Claims(stored) {
		at := slices.IndexFunc(written, func(c claim) bool {
			return c.Object.GetName() == old.Object.GetName() && forecast.AskAlike(c.Object, old.Object)
		})
		switch {
		case !old.Remade:
		case at >= 0:
			written[at].running = old.Replicas
		default:
			r.free(old.Object, old.Replicas)
		}
	}
}

// rollOutDevices does the same for the claims that Pods get from ResourceClaimTemplates.
func (r *run) rollOutDevices(ctx context.Context, written, stored engine.Object) error {
	if r.PolicyOnly {
		return nil
	}
	gained := workload.ClaimsByTemplate(written)
	if stored != nil {
		for name, count := range workload.ClaimsByTemplate(stored) {
			gained[name] -= count
		}
	}
	for name, count := range gained {
		key := objectKey{kinds.ResourceClaimTemplate.Name, written.GetNamespace(), name}
		if count >= 0 {
			r.newPodsUsing[key] = atMostInt32(int64(r.newPodsUsing[key]) + count)
			continue
		}
		template, err := r.Cluster.Get(ctx, kinds.ResourceClaimTemplate, key.namespace, name)
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
		if template != nil {
			made, _ := claims.Of(template).Offspring(template)
			r.free(made, atMostInt32(-count))
		}
	}
	return nil
}

func atMostInt32(n int64) int32 { return int32(min(n, math.MaxInt32)) }

// free gives the quota of old Pods' claims back, before any claim is judged.
func (r *run) free(claim engine.Object, count int32) {
	if count > 0 {
		r.freed = append(r.freed, &ask.Pending{Question: claims.Question{Object: claim, Count: count, Freed: true}})
	}
}
