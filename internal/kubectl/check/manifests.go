package check

import (
	"cmp"
	"context"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/forecast/admission"
	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Manifests judges the claims in the documents, and those that their workloads imply, as applying
// them would fare. namespace is for the objects that name none.
func (a *Asker) Manifests(ctx context.Context, documents []*manifest.Document, namespace string) (*report.Report, error) {
	objects, problems := manifest.Objects(documents, bearsOnClaims)
	r := a.newRun(&report.Report{
		Errors: append(problems, manifest.ValidateTenants(objects)...), NotChecked: notChecked(documents), Notes: manifest.TenantWarnings(objects),
	})
	for _, located := range objects {
		if kinds.Of(located.Object).Scope == kinds.Namespaced {
			located.SetNamespace(cmp.Or(located.GetNamespace(), namespace))
		}
	}
	r.report.NotChecked = append(r.report.NotChecked, templatesElsewhere(objects)...)
	found, err := r.claimsIn(ctx, objects)
	if err == nil && len(found) > 0 {
		err = r.judge(ctx, found)
	}
	r.report.Headline = cmp.Or(r.report.CountClaims(), "No claims in the input")
	return r.report, err
}

func bearsOnClaims(d *manifest.Document, kind *kinds.Kind) bool {
	switch kind.Role {
	case kinds.Workload:
		return kind == kinds.StatefulSet || d.Mentions("claimtemplate", `"ephemeral"`)
	case kinds.Supply:
		return kind == kinds.VolumeSnapshot
	default:
		return kind != kinds.ConfigMap
	}
}

// claimsIn returns the claims in the order of their creation, and keeps the other objects for their sake.
func (r *run) claimsIn(ctx context.Context, objects []manifest.Located) (found []claim, _ error) {
	stored, err := r.storedWorkloads(ctx, objects)
	if err != nil {
		return nil, err
	}
	for _, located := range objects {
		switch kinds.Of(located.Object).Role {
		case kinds.State:
			r.input.add(located)
		case kinds.Workload:
			found = append(found, r.claimsOfWorkload(located, stored[located.Object])...)
		default:
			r.written.Insert(keyOf(located.Object))
			found = append(found, claimsOf(located.Object, located.Document.Source())...)
		}
	}
	return found, nil
}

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
func (r *run) claimsOfWorkload(located manifest.Located, stored engine.Object) []claim {
	var running int32
	if stored != nil {
		running = workload.PodsOf(stored).Count
	}
	if set, exists := stored.(*appsv1.StatefulSet); exists {
		if refusal := admission.CheckClaimTemplates(located.Object.(*appsv1.StatefulSet), set); refusal != nil {
			result := report.Result{Kind: kinds.StatefulSet.Name, Namespace: set.Namespace, Name: set.Name, Source: located.Document.Source()}
			result.Conclude(reviewv1.Verdict{Decision: *refusal}, nil)
			r.report.Results = append(r.report.Results, result)
		}
	}
	pods := workload.PodsOf(located.Object)
	for _, entry := range pods.Spec.ResourceClaims {
		if name := entry.ResourceClaimTemplateName; name != nil && !r.PolicyOnly {
			key := objectKey{kinds.ResourceClaimTemplate.Name, located.GetNamespace(), *name}
			r.newPodsUsing[key] += min(max(0, pods.Count-running), math.MaxInt32-r.newPodsUsing[key])
		}
	}
	return withReplicas(claimsOf(located.Object, located.Document.Source()), running)
}
