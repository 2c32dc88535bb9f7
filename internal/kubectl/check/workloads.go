package check

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/claims"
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
	workloads := slices.DeleteFunc(slices.Clone(objects), func(located manifest.Located) bool {
		return r.PolicyOnly || kinds.Of(located.Object).Role != kinds.Workload
	})
	copies, err := ask.All(workloads, nil, func(located manifest.Located) (engine.Object, error) {
		found, err := r.Cluster.Get(ctx, kinds.Of(located.Object), located.GetNamespace(), located.GetName())
		if apierrors.IsForbidden(err) {
			return nil, nil
		}
		return found, err
	})
	stored := map[engine.Object]engine.Object{}
	for i, found := range copies {
		stored[workloads[i].Object] = found
	}
	return stored, err
}

// claimsOfWorkload takes a nil stored for a new workload.
func (r *run) claimsOfWorkload(ctx context.Context, object, stored engine.Object, source manifest.Source) ([]claim, error) {
	if set, exists := stored.(*appsv1.StatefulSet); exists {
		if refusal := admission.CheckClaimTemplates(object.(*appsv1.StatefulSet), set); refusal != nil {
			result := report.Result{Kind: kinds.StatefulSet.Name, Namespace: set.Namespace, Name: set.Name, Source: source}
			result.Conclude(reviewv1.Verdict{Decision: *refusal}, nil)
			r.report.Results = append(r.report.Results, result)
		}
	}
	written, rollout, err := r.Makers.Rollout(ctx, object, stored, r.read, r.deviceClasses(ctx))
	if err != nil {
		r.report.Errors = append(r.report.Errors, manifest.Problem{Source: source, Message: err.Error()})
		return nil, nil //nolint:nilerr // The rest of the input is still judged.
	}
	if written.OnUnknownNodes && rollout.MakesClaims() && !r.PolicyOnly {
		written.Unforeseen = append(written.Unforeseen, "it gets a Pod on each of its nodes, and the claims of only one are counted")
	}
	r.nameTheUnforeseen(written, source)
	if rollout.Surges && rollout.MakesClaims() {
		r.report.Note("%s ends no old Pod until a new one is ready, so the claims of one more Pod are counted; maxSurge: 0 with maxUnavailable: 1 would spare those", written.Owner)
	}
	for _, old := range rollout.Freed {
		r.free(old.Object, old.Replicas)
	}
	return withReplicas(implied(rollout.Claims, source)), r.countTemplates(ctx, written, rollout.Gained, source)
}

func (r *run) nameTheUnforeseen(w *workload.Workload, source manifest.Source) {
	unforeseen := slices.Compact(w.Unforeseen)
	for _, pods := range w.Pods {
		for name := range workload.ExtendedResources(pods.Spec) {
			if r.unlistedClasses != nil && r.classes(name) == "" {
				unforeseen = append(unforeseen, fmt.Sprintf("whether a DeviceClass serves %s cannot be told: %v", name, r.unlistedClasses))
			}
		}
	}
	if len(unforeseen) > 0 {
		r.report.NotChecked = append(r.report.NotChecked, manifest.Problem{Source: source, Message: w.Owner + ": " + strings.Join(unforeseen, "; ")})
	}
}

// deviceClasses lays the input's classes over the cluster's.
func (r *run) deviceClasses(ctx context.Context) workload.DeviceClasses {
	if r.classes == nil {
		r.classes = workload.ServedBy(func() []*resourcev1.DeviceClass {
			var stored []engine.Object
			stored, r.unlistedClasses = r.Cluster.List(ctx, kinds.DeviceClass, "")
			classes := slices.Collect(maps.Values(r.input.objects.DeviceClasses))
			for _, class := range stored {
				if r.input.objects.DeviceClasses[class.GetName()] == nil {
					classes = append(classes, class.(*resourcev1.DeviceClass))
				}
			}
			return classes
		})
	}
	return r.classes
}

// read finds what a workload refers to: in the input, or else in the cluster.
func (r *run) read(ctx context.Context, kind *kinds.Kind, namespace, name string) (engine.Object, error) {
	if r.inInput != nil {
		if written := r.inInput(kind, namespace, name); written != nil {
			return written, nil
		}
	}
	return r.Cluster.Get(ctx, kind, namespace, name)
}

// free gives the quota of old Pods' claims back, before any claim is judged.
func (r *run) free(claim engine.Object, count int32) {
	if count > 0 {
		r.freed = append(r.freed, &ask.Pending{Question: claims.Question{Object: claim, Count: count, Freed: true}})
	}
}
