// Package check answers the questions of kubectl-claimcheck about claims, classes, volumes and Tenants.
package check

import (
	"context"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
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
func claimsOf(object engine.Object, source manifest.Source) (found []claim) {
	if kinds.Of(object).Role == kinds.Claim {
		return []claim{{workload.Claim{Object: object}, source}}
	}
	for _, implied := range workload.Claims(object) {
		found = append(found, claim{implied, source})
	}
	return found
}

func (c *claim) result() report.Result {
	name := c.Object.GetName()
	if name == "" {
		name = engine.GeneratedName(c.Object.GetGenerateName())
	}
	return report.Result{Kind: kinds.Of(c.Object).Name, Namespace: c.Object.GetNamespace(), Name: name, Source: c.source, Owner: c.Owner}
}

// reviewer asks a question, with whatever it assumes.
type reviewer func(context.Context, claims.Question) (ask.Answer, error)

// judgeCreate judges the claim's creation. A template must also pass for the controller that makes
// claims from it. Without mayInspect, the subject stands in for the controllers.
func (a *Asker) judgeCreate(ctx context.Context, review reviewer, c claim, mayInspect bool) (_ ask.Answer, byController bool, _ error) {
	as := func(controller string) reviewv1.Inspection {
		if controller == "" || !mayInspect {
			return a.Subject
		}
		return reviewv1.Inspection{User: controller, Trace: a.Subject.Trace}
	}
	answer, err := review(ctx, claims.Question{Object: c.Object, Inspection: as(c.Controller)})
	if err != nil || !answer.Allowed {
		return answer, false, err
	}
	offspring, controller := claims.Of(c.Object).Offspring(answer.Admitted)
	if offspring == nil {
		return answer, false, nil
	}
	made, err := review(ctx, claims.Question{Object: offspring, Inspection: as(controller)})
	if err != nil || !made.Allowed {
		made.Admitted = answer.Admitted
		return made, true, err
	}
	return answer, false, nil
}

const controllerRefused = "the template itself is allowed, but the claims that Kubernetes makes from it are not"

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
