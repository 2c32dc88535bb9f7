package admin

import (
	"cmp"
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// compareClaims adds the existing claims, templates and StatefulSets whose verdict on creation changes.
func (a *Admin) compareClaims(ctx context.Context, e *edit, subject reviewv1.Inspection, r *report.Report) error {
	if !subject.NamesSubject() {
		self, err := a.Cluster.Self(ctx)
		if err != nil {
			return err
		}
		self.Trace = subject.Trace
		subject = self
	}
	found, err := a.existingClaims(ctx, e.namespaces)
	if err != nil {
		return err
	}
	r.Headline = report.Count(len(found), "claim", "claims") + " compared"
	if len(found) == 0 && len(e.namespaces) > 0 && !a.Cluster.Knows(kinds.PersistentVolumeClaim) {
		r.Note("the Tenant's namespaces hold no claims; offline, --state needs pvc,resourceclaims,resourceclaimtemplates,statefulsets from all namespaces")
	}
	results := ask.Each(found, a.Progress, func(c workload.Claim) report.Result {
		result := report.Result{Kind: kinds.Of(c.Object).Name, Namespace: c.Object.GetNamespace(), Name: workload.NameOf(c.Object), Owner: c.Owner}
		before, _, beforeErr := e.before.judgeCreation(ctx, c, subject)
		after, byController, err := e.after.judgeCreation(ctx, c, subject)
		result.Conclude(after.Verdict, cmp.Or(beforeErr, err))
		if result.Outcome != report.Unknown {
			result.Before = &before.Decision
		}
		if result.Outcome == report.Denied && !before.Allowed {
			result.Outcome = report.Changed
		}
		if byController {
			result.Note(report.ControllerRefused)
		}
		return result
	})
	r.Results = slices.DeleteFunc(results, func(r report.Result) bool { return r.Before != nil && r.Before.Reason == r.Reason })
	return nil
}

// existingClaims returns the namespaces' claims as they were created, and those of each StatefulSet's first Pod.
func (a *Admin) existingClaims(ctx context.Context, namespaces []string) (found []workload.Claim, _ error) {
	// Beyond this many, one list of all namespaces is quicker than one of each.
	const mostLists = 50
	listed, wanted := append(kinds.WithRole(kinds.Claim), kinds.StatefulSet), sets.New(namespaces...)
	if len(namespaces) > mostLists {
		namespaces = []string{metav1.NamespaceAll}
	}
	var scopes []ask.Scope
	for _, namespace := range namespaces {
		for _, kind := range listed {
			scopes = append(scopes, ask.Scope{Kind: kind, Namespace: namespace})
		}
	}
	s := snapshot{}
	err := a.addTo(ctx, s, scopes)
	for _, kind := range listed {
		for _, object := range s[kind] {
			switch {
			case !wanted.Has(object.GetNamespace()):
			case kind == kinds.StatefulSet:
				found = append(found, workload.Of(object, nil).Claims(nil)...)
			default:
				found = append(found, asCreated(object))
			}
		}
	}
	slices.SortStableFunc(found, func(a, b workload.Claim) int {
		return strings.Compare(a.Object.GetNamespace(), b.Object.GetNamespace())
	})
	return found, err
}

// asCreated gives a Pod's claim to its controller.
func asCreated(stored engine.Object) workload.Claim {
	created, controller := claims.Of(stored).AsCreated(stored)
	if owner := metav1.GetControllerOf(stored); owner == nil || owner.Kind != kinds.Pod.Name {
		controller = ""
	}
	return workload.Claim{Object: created, Controller: controller}
}

// judgeCreation asks about policy alone. A template must also pass for the controller that makes claims from it.
func (w world) judgeCreation(ctx context.Context, c workload.Claim, subject reviewv1.Inspection) (_ ask.Answer, byController bool, _ error) {
	review := func(object engine.Object, controller string) (ask.Answer, error) {
		q := claims.Question{Object: object, Inspection: subject}
		if controller != "" {
			q.Inspection = reviewv1.Inspection{User: controller, Trace: subject.Trace}
		}
		return ask.Policy(ctx, w.reviewer, q)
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
