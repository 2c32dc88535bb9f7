package check

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// judgeApply judges the request that applying the claim would make, and adds its notes to the result.
func (a *Asker) judgeApply(ctx context.Context, review reviewer, c claim, mayInspect bool, result *report.Result) (ask.Answer, error) {
	kind := claims.Of(c.Object)
	existing, name, lookupErr := a.lookUp(ctx, c)
	if existing == nil {
		c.Object.SetName(name)
		result.Name = c.result().Name
	}
	created, byController, err := a.judgeCreate(ctx, review, c, mayInspect)
	switch {
	case err != nil:
		return created, err
	case apierrors.IsForbidden(lookupErr):
		result.Note("judged as new, since you may not read whether it exists")
	case lookupErr != nil:
		return created, lookupErr
	case existing != nil && c.Controller == "" && kind.MustBeReplaced(c.Object, existing):
		result.Note("judged as new: it exists with another class or volume, which no update can change, so it must be deleted first")
		existing = nil
	}
	if existing == nil {
		if byController {
			result.Note(controllerRefused)
		}
		if created.Allowed {
			for _, change := range kind.Changes(c.Object, created.Admitted) {
				result.Changes = append(result.Changes, change.Text)
			}
		}
		return created, nil
	}

	switch {
	case byController:
		result.Note("it exists, but Kubernetes can make no more claims from it (%s): %s", created.Reason, created.Message)
	case !created.Allowed:
		result.Note("it exists, but could not be created again (%s): %s", created.Reason, created.Message)
	}
	update, err := kind.Apply(c.Object, existing)
	if err != nil {
		return created, err
	}
	if update != nil && c.Controller == "" {
		return review(ctx, claims.Question{Object: update, Update: true, Old: existing, Inspection: a.Subject})
	}
	// Not every kind's updates are judged, and a controller leaves an existing claim alone.
	var unjudged ask.Answer
	unjudged.Allowed, unjudged.Tenant = true, created.Tenant
	return unjudged, nil
}

// lookUp returns the stored claim if nothing new will be created, and else the name to create. For
// a StatefulSet that grows, that is the first claim that it lacks.
func (a *Asker) lookUp(ctx context.Context, c claim) (stored engine.Object, missing string, err error) {
	if c.Remade {
		return nil, c.Object.GetName(), nil
	}
	for _, name := range append([]string{c.Object.GetName()}, c.Later...) {
		if stored, err = a.Cluster.Get(ctx, kinds.Of(c.Object), c.Object.GetNamespace(), name); stored == nil {
			return nil, name, err
		}
	}
	return stored, "", nil
}
