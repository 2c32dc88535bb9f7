package check

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
)

// Manifests judges the claims in the documents, and those that their workloads imply, as applying
// them would fare. namespace is for the objects that name none.
func (a *Asker) Manifests(ctx context.Context, documents []*manifest.Document, namespace string) (*report.Report, error) {
	objects, problems := manifest.Objects(documents, func(d *manifest.Document, kind *kinds.Kind) bool {
		return kind != kinds.ConfigMap && (kind.Role != kinds.Workload || kind == kinds.StatefulSet || mentionsClaimTemplate(d))
	})
	r := &report.Report{Errors: append(problems, manifest.ValidateTenants(objects)...), NotChecked: notChecked(documents), Notes: manifest.TenantWarnings(objects)}
	var found []claim
	input := newInput(a.Cluster)
	for _, located := range objects {
		if kinds.Of(located.Object).Role == kinds.State {
			input.add(located)
			continue
		}
		located.SetNamespace(cmp.Or(located.GetNamespace(), namespace))
		found = append(found, claimsOf(located.Object, located.Document.Source())...)
	}
	r.NotChecked = append(r.NotChecked, templatesElsewhere(objects)...)
	r.Headline = report.Count(len(found), "claim", "claims")
	if len(found) == 0 {
		r.Headline = "No claims in the input"
		return r, nil
	}

	mayInspect, err := a.Cluster.MayInspect(ctx)
	if err != nil {
		return nil, err
	}
	if !mayInspect {
		if !input.isEmpty() {
			r.Note(`checked against the cluster as it is: counting the input's namespaces, volumes, classes and Tenants needs the verb "inspect"; %s`, ask.GrantInspect)
		}
		if slices.ContainsFunc(found, func(c claim) bool {
			return c.Controller != "" || kinds.Of(c.Object) == kinds.ResourceClaimTemplate
		}) {
			r.Note(`the claims that controllers will make were judged as yours: asking as a controller needs the verb "inspect"`)
		}
		input = newInput(a.Cluster)
	}
	r.Results = ask.Each(found, a.Progress, func(c claim) report.Result {
		result := c.result()
		answer, err := a.judgeApply(ctx, input.review, c, mayInspect, &result)
		result.Classes = answer.Classes
		result.Conclude(answer.Verdict, err)
		result.NoteIfOutsideTenants()
		return result
	})
	return r, nil
}

func mentionsClaimTemplate(d *manifest.Document) bool {
	text := bytes.ToLower(d.JSON)
	return bytes.Contains(text, []byte("claimtemplate")) || bytes.Contains(text, []byte(`"ephemeral"`))
}
