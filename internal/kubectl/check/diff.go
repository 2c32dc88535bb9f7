package check

import (
	"context"
	"errors"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Diff reports the existing claims, templates and StatefulSets whose verdict on creation would
// change under the Tenants in the documents.
func (a *Asker) Diff(ctx context.Context, documents []*manifest.Document) (*report.Report, error) {
	tenants, problems := manifest.Objects(documents, func(_ *manifest.Document, kind *kinds.Kind) bool { return kind == kinds.Tenant })
	problems = append(problems, manifest.ValidateTenants(tenants)...)
	if len(problems) > 0 {
		return &report.Report{Headline: "Nothing compared", Errors: problems}, nil
	}
	if len(tenants) == 0 {
		return nil, errors.New("the input holds no Tenant")
	}
	edited := map[string]*runtime.RawExtension{}
	for _, located := range tenants {
		edited[located.GetName()] = &runtime.RawExtension{Raw: located.Document.JSON}
	}
	found, editFor, err := a.existingClaims(ctx, edited)
	if err != nil {
		return nil, err
	}

	results := ask.Each(found, a.Progress, func(c claim) report.Result {
		result := c.result()
		before, _, err := a.judgeCreate(ctx, c, nil)
		if err != nil {
			result.Conclude(before.Verdict, err)
			return result
		}
		after, byController, err := a.judgeCreate(ctx, c, editFor[c.Object.GetNamespace()])
		result.Conclude(after.Verdict, err)
		if err == nil {
			result.Before = &before.Decision
		}
		if result.Outcome == report.Denied && !before.Allowed {
			result.Outcome = report.Changed
		}
		if byController {
			result.Note(controllerRefused)
		}
		return result
	})
	r := &report.Report{Headline: report.Count(len(found), "claim", "claims") + " compared", Notes: manifest.TenantWarnings(tenants)}
	inUse := sets.New(slices.Collect(maps.Values(editFor))...)
	for _, located := range tenants {
		if !inUse.Has(edited[located.GetName()]) {
			r.Note("no namespace belongs to Tenant %q, so nothing was compared for it", located.GetName())
		}
	}
	if len(found) == 0 && len(editFor) > 0 {
		r.Note("the Tenant's namespaces hold no claims; offline, --state needs pvc,resourceclaims,resourceclaimtemplates,statefulsets from all namespaces")
	}
	r.Results = slices.DeleteFunc(results, func(r report.Result) bool { return r.Before != nil && r.Before.Reason == r.Reason })
	if len(r.Results) == 0 {
		r.Headline += ", no verdict changes"
	}
	return r, nil
}

// existingClaims returns the claims in the Tenants' namespaces, and each namespace's edited Tenant.
func (a *Asker) existingClaims(ctx context.Context, edited map[string]*runtime.RawExtension) (found []claim, editFor map[string]*runtime.RawExtension, _ error) {
	namespaces, err := a.Cluster.List(ctx, kinds.Namespace, "")
	if err != nil {
		return nil, nil, err
	}
	editFor = map[string]*runtime.RawExtension{}
	var scopes []ask.Scope
	listed := append(kinds.WithRole(kinds.Claim), kinds.StatefulSet)
	for _, namespace := range namespaces {
		if edit := edited[namespace.GetLabels()[tenant.Label]]; edit != nil {
			editFor[namespace.GetName()] = edit
			for _, kind := range listed {
				scopes = append(scopes, ask.Scope{Kind: kind, Namespace: namespace.GetName()})
			}
		}
	}
	lists, err := a.list(ctx, scopes...)
	for _, object := range slices.Concat(lists...) {
		for _, c := range claimsOf(object, manifest.Source{}) {
			found = append(found, asCreated(c))
		}
	}
	return found, editFor, err
}

// asCreated returns a stored claim as it was created, and gives a Pod's claim to its controller.
func asCreated(c claim) claim {
	var controller string
	c.Object, controller = claims.Of(c.Object).AsCreated(c.Object)
	if owner := metav1.GetControllerOf(c.Object); owner != nil && owner.Kind == kinds.Pod.Name {
		c.Controller = controller
	}
	return c
}

// judgeCreate judges the claim's creation by policy, under the edited Tenant or for nil the stored
// one. A template must also pass for the controller that makes claims from it.
func (a *Asker) judgeCreate(ctx context.Context, c claim, edit *runtime.RawExtension) (_ ask.Answer, byController bool, _ error) {
	review := func(object engine.Object, controller string) (ask.Answer, error) {
		q := claims.Question{Object: object, Inspection: a.subjectFor(controller, true)}
		q.Assume = &reviewv1.Assumptions{Tenant: edit, Applied: true}
		return ask.Policy(ctx, a.Cluster, q)
	}
	answer, err := review(c.Object, c.Controller)
	if err != nil || !answer.Allowed {
		return answer, false, err
	}
	offspring, controller := claims.Of(c.Object).Offspring(answer.Admitted)
	if offspring == nil {
		return answer, false, nil
	}
	if made, err := review(offspring, controller); err != nil || !made.Allowed {
		return made, true, err
	}
	return answer, false, nil
}
