// Package check answers the questions of kubectl-claimcheck about claims, classes, volumes and Tenants.
package check

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Asker is who asks, of which cluster, and about whom.
type Asker struct {
	Cluster ask.Cluster
	// Subject holds the user, the groups and the wish for a trace.
	Subject  reviewv1.Inspection
	Progress ask.Progress
}

// claim is a claim or template, and who will create it.
type claim struct {
	// Controller is empty for the subject's own claims.
	workload.Claim
	source manifest.Source
}

// claimsOf returns the object if it is a claim, and else those that it implies.
func claimsOf(object engine.Object, source manifest.Source) (claims []claim) {
	if manifest.KindOf(object).Role == manifest.Claim {
		return []claim{{workload.Claim{Object: object}, source}}
	}
	for _, implied := range workload.Claims(object) {
		claims = append(claims, claim{implied, source})
	}
	return claims
}

func (c *claim) result() report.Result {
	name := c.Object.GetName()
	if name == "" {
		name = engine.GeneratedName(c.Object.GetGenerateName())
	}
	return report.Result{Kind: manifest.KindOf(c.Object).Name, Namespace: c.Object.GetNamespace(), Name: name, Source: c.source, Owner: c.Owner}
}

// reviewer asks a question, with whatever it assumes.
type reviewer func(context.Context, ask.Question) (ask.Answer, error)

// judgeCreate judges the claim's creation. A template must also pass for the controller that makes
// claims from it. Without mayInspect, the subject stands in for the controllers.
func (a *Asker) judgeCreate(ctx context.Context, review reviewer, c claim, mayInspect bool) (_ ask.Answer, byController bool, _ error) {
	as := func(controller string) reviewv1.Inspection {
		if controller == "" || !mayInspect {
			return a.Subject
		}
		return reviewv1.Inspection{User: controller, Trace: a.Subject.Trace}
	}
	answer, err := review(ctx, ask.Question{Object: c.Object, Inspection: as(c.Controller)})
	template, isTemplate := answer.Admitted.(*resourcev1.ResourceClaimTemplate)
	if err != nil || !isTemplate || !answer.Allowed {
		return answer, false, err
	}
	made, err := review(ctx, ask.Question{Object: workload.FromTemplate(template), Inspection: as(workload.ResourceClaimController)})
	if err != nil || !made.Allowed {
		made.Admitted = answer.Admitted
		return made, true, err
	}
	return answer, false, nil
}

const controllerRefused = "the template itself is allowed, but the claims that Kubernetes makes from it are not"

// changes describes what admission did to the object.
func changes(submitted, admitted engine.Object) (changed []string) {
	if before, ok := submitted.(*corev1.PersistentVolumeClaim); ok {
		after := admitted.(*corev1.PersistentVolumeClaim)
		if class := after.Spec.StorageClassName; class != nil && !equality.Semantic.DeepEqual(before.Spec.StorageClassName, class) {
			changed = append(changed, "spec.storageClassName: "+*class)
		}
		if !equality.Semantic.DeepEqual(before.Spec.Selector, after.Spec.Selector) {
			changed = append(changed, "spec.selector: "+metav1.FormatLabelSelector(after.Spec.Selector))
		}
		return changed
	}
	named := map[string]bool{}
	for reference := range engine.References(submitted) {
		named[reference.Name] = *reference.Class != ""
	}
	for reference := range engine.References(admitted) {
		if !named[reference.Name] && *reference.Class != "" {
			changed = append(changed, fmt.Sprintf("the deviceClassName of request %s: %s", reference.Name, *reference.Class))
		}
	}
	return changed
}

// list reads the objects of each scope, concurrently.
func (a *Asker) list(ctx context.Context, scopes ...ask.Scope) (lists [][]engine.Object, _ error) {
	type listing struct {
		objects []engine.Object
		err     error
	}
	for _, listed := range ask.Each(scopes, a.Progress, func(scope ask.Scope) listing {
		objects, err := a.Cluster.List(ctx, scope.Kind, scope.Namespace)
		return listing{objects, err}
	}) {
		if listed.err != nil {
			return nil, listed.err
		}
		lists = append(lists, listed.objects)
	}
	return lists, nil
}
