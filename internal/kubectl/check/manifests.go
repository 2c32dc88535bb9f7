package check

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Manifests judges the claims in the documents, and those that their workloads imply, as applying
// them would fare. namespace is for the objects that name none.
func (a *Asker) Manifests(ctx context.Context, documents []*manifest.Document, namespace string) (*report.Report, error) {
	objects, problems := manifest.ObjectsWith(a.Makers, documents, bearsOnClaims)
	r := a.newRun(&report.Report{
		Errors: append(problems, manifest.ValidateRules(objects)...), NotChecked: notChecked(documents), Notes: manifest.RuleWarnings(objects),
	})
	for _, located := range objects {
		if kinds.Of(located.Object).Scope == kinds.Namespaced {
			located.SetNamespace(cmp.Or(located.GetNamespace(), namespace))
		}
	}
	r.inInput = finderIn(documents, namespace)
	found, err := r.claimsIn(ctx, objects)
	if err == nil && len(found) > 0 {
		err = r.judge(ctx, found)
	}
	r.report.Headline = cmp.Or(r.report.CountClaims(), "No claims in the input")
	if err == nil {
		err = r.judgeNewNamespaces(ctx, objects)
	}
	return r.report, err
}

func bearsOnClaims(d *manifest.Document, kind *kinds.Kind) bool {
	switch kind.Role {
	case kinds.Workload:
		return d.MayClaim()
	case kinds.Supply:
		return kind == kinds.VolumeSnapshot
	default:
		return kind != kinds.ConfigMap
	}
}

// finderIn returns a function that decodes one of the documents, or returns nil.
func finderIn(documents []*manifest.Document, defaultNamespace string) func(*kinds.Kind, string, string) engine.Object {
	byName := sync.OnceValue(func() map[string][]*manifest.Document {
		index := map[string][]*manifest.Document{}
		for _, d := range documents {
			index[d.Name] = append(index[d.Name], d)
		}
		return index
	})
	return func(kind *kinds.Kind, namespace, name string) engine.Object {
		for _, d := range byName()[name] {
			if d.Kind != kind.Name || !slices.Contains(kind.APIVersions, d.APIVersion) {
				continue
			}
			object, problems := d.Object(kind)
			if len(problems) == 0 && (namespace == "" || namespace == cmp.Or(object.GetNamespace(), defaultNamespace)) {
				return object
			}
		}
		return nil
	}
}

// claimsIn returns the claims in the order of their creation, and keeps the other objects for their sake.
func (r *run) claimsIn(ctx context.Context, objects []manifest.Located) (found []claim, _ error) {
	stored, err := r.storedWorkloads(ctx, objects)
	if err != nil {
		return nil, err
	}
	for _, located := range objects {
		if kinds.Of(located.Object).Role == kinds.State {
			r.input.add(located)
		}
	}
	for _, located := range objects {
		switch kinds.Of(located.Object).Role {
		case kinds.State:
		case kinds.Workload:
			made, err := r.claimsOfWorkload(ctx, located.Object, stored[located.Object], located.Document.Source())
			if err != nil {
				return nil, err
			}
			found = append(found, made...)
		default:
			found = append(found, r.claimsOfObject(located)...)
		}
	}
	fromTemplates, err := r.claimsFromStoredTemplates(ctx)
	if !r.PolicyOnly {
		found = slices.DeleteFunc(found, r.isTakenOver)
	}
	return append(found, fromTemplates...), err
}

// isTakenOver is true for a claim that its controller finds in the input, and so does not make.
func (r *run) isTakenOver(c claim) bool {
	return c.Controller != "" && !c.Remade && c.count == 1 && r.written[keyOf(c.Object)] != nil
}

// claimsOfObject makes the second manifest of a claim an update of the first. A snapshot is only noted.
func (r *run) claimsOfObject(located manifest.Located) []claim {
	key := keyOf(located.Object)
	found := claim{Claim: workload.Claim{Object: located.Object}, source: located.Document.Source(), count: 1}
	if key.name != "" && !r.PolicyOnly {
		found.earlier = r.written[key]
	}
	r.written[key] = located.Object
	if kinds.Of(located.Object).Role != kinds.Claim {
		return nil
	}
	return []claim{found}
}
