package check

import (
	"cmp"
	"context"
	"slices"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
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
			implied, err := r.claimsOfWorkload(ctx, located, stored[located.Object])
			if err != nil {
				return nil, err
			}
			found = append(found, implied...)
		default:
			found = append(found, r.claimsOfObject(located)...)
		}
	}
	// A StatefulSet takes over the claims that the input brings for it.
	return slices.DeleteFunc(found, func(c claim) bool {
		return !r.PolicyOnly && c.Controller != "" && !c.Remade && c.count == 1 && r.written[keyOf(c.Object)] != nil
	}), nil
}

// claimsOfObject makes the second manifest of a claim an update of the first.
func (r *run) claimsOfObject(located manifest.Located) []claim {
	found, key := claimsOf(located.Object, located.Document.Source()), keyOf(located.Object)
	if key.name != "" && len(found) > 0 && !r.PolicyOnly {
		found[0].earlier = r.written[key]
	}
	r.written[key] = located.Object
	return found
}
