package check

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// judgeApply judges the request that applying the claim would make, and adds its notes to the result.
func (a *Asker) judgeApply(ctx context.Context, review reviewer, c claim, mayInspect bool, result *report.Result) (ask.Answer, error) {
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
	case existing != nil && c.Controller == "" && changesImmutable(c.Object, existing):
		result.Note("judged as new: it exists with another class or volume, which no update can change, so it must be deleted first")
		existing = nil
	}
	if existing == nil {
		if byController {
			result.Note(controllerRefused)
		}
		if created.Allowed {
			result.Changes = changes(c.Object, created.Admitted)
		}
		return created, nil
	}

	switch {
	case byController:
		result.Note("it exists, but Kubernetes can make no more claims from it (%s): %s", created.Reason, created.Message)
	case !created.Allowed:
		result.Note("it exists, but could not be created again (%s): %s", created.Reason, created.Message)
	}
	stored, isStorage := existing.(*corev1.PersistentVolumeClaim)
	if isStorage && c.Controller == "" {
		return review(ctx, ask.Question{Object: applied(c.Object, stored), Update: true, Old: stored, Inspection: a.Subject})
	}
	// No update of a device claim is judged, and a controller leaves an existing claim alone.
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
		if stored, err = a.Cluster.Get(ctx, manifest.KindOf(c.Object), c.Object.GetNamespace(), name); stored == nil {
			return nil, name, err
		}
	}
	return stored, "", nil
}

func changesImmutable(written, stored engine.Object) bool {
	differs := func(a, b string) bool { return a != "" && b != "" && a != b }
	if claim, ok := written.(*corev1.PersistentVolumeClaim); ok {
		old := stored.(*corev1.PersistentVolumeClaim)
		class, has := engine.StorageClassOf(claim)
		oldClass, had := engine.StorageClassOf(old)
		return has && had && class != oldClass || differs(claim.Spec.VolumeName, old.Spec.VolumeName)
	}
	return !slices.EqualFunc(slices.Collect(engine.References(written)), slices.Collect(engine.References(stored)),
		func(a, b engine.Reference) bool { return !differs(*a.Class, *b.Class) })
}

// applied lays the manifest over the stored claim, whose other fields an apply keeps.
func applied(written engine.Object, stored *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	claim := written.DeepCopyObject().(*corev1.PersistentVolumeClaim)
	claim.ObjectMeta = stored.ObjectMeta
	forecast.ApplyMetadata(claim, written)
	claim.Spec.VolumeName = cmp.Or(claim.Spec.VolumeName, stored.Spec.VolumeName)
	claim.Spec.StorageClassName = cmp.Or(claim.Spec.StorageClassName, stored.Spec.StorageClassName)
	claim.Spec.Selector = cmp.Or(claim.Spec.Selector, stored.Spec.Selector)
	return claim
}
