package check

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
)

// Manifests judges the claims in the documents, and those that their workloads imply, as applying
// them would fare. namespace is for the objects that name none.
func (a *Asker) Manifests(ctx context.Context, documents []*manifest.Document, namespace string) (*report.Report, error) {
	objects, problems := manifest.Objects(documents, func(d *manifest.Document, kind *manifest.Kind) bool {
		return kind != manifest.ConfigMap && (kind.Role != manifest.Workload || kind == manifest.StatefulSet || mentionsClaimTemplate(d))
	})
	r := &report.Report{Errors: append(problems, manifest.ValidateTenants(objects)...), NotChecked: notChecked(documents)}
	var claims []claim
	input := newInput(a.Cluster)
	for _, located := range objects {
		if manifest.KindOf(located.Object).Role == manifest.State {
			input.add(located)
			continue
		}
		located.SetNamespace(cmp.Or(located.GetNamespace(), namespace))
		claims = append(claims, claimsOf(located.Object, located.Document.Source())...)
	}
	r.NotChecked = append(r.NotChecked, templatesElsewhere(objects)...)
	if r.Headline = report.Count(len(claims), "claim", "claims"); len(claims) == 0 {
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
		if slices.ContainsFunc(claims, func(c claim) bool {
			return c.Controller != "" || manifest.KindOf(c.Object) == manifest.ResourceClaimTemplate
		}) {
			r.Note(`the claims that controllers will make were judged as yours: asking as a controller needs the verb "inspect"`)
		}
		input = newInput(a.Cluster)
	}
	r.Results = ask.Each(claims, a.Progress, func(c claim) report.Result {
		result := c.result()
		answer, err := a.judgeApply(ctx, input.review, c, mayInspect, &result)
		result.Classes = answer.Classes
		result.Conclude(answer.Verdict, err)
		return result
	})
	return r, nil
}

func mentionsClaimTemplate(d *manifest.Document) bool {
	text := bytes.ToLower(d.JSON)
	return bytes.Contains(text, []byte("claimtemplate")) || bytes.Contains(text, []byte(`"ephemeral"`))
}
