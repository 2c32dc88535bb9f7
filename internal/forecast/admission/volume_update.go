package admission

import (
	"context"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	binder "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/claimcheck/claimcheck/internal/kinds"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

const immutable = "cannot be changed; create a new claim instead"

// unchanged passes a field that a partial claim leaves out, on either side.
func unchanged[T any](value, old T, complete bool, path *field.Path) field.ErrorList {
	leftOut := reflect.ValueOf(&value).Elem().IsZero() || reflect.ValueOf(&old).Elem().IsZero()
	if leftOut && !complete || equality.Semantic.DeepEqual(value, old) {
		return nil
	}
	return field.ErrorList{field.Forbidden(path, immutable)}
}

func validateVolumeUpdate(claim, old *corev1.PersistentVolumeClaim, complete bool) field.ErrorList {
	spec, stored := &claim.Spec, &old.Spec
	errs := validateClassUpdate(claim, old, complete)
	errs = append(errs, unchanged(spec.AccessModes, stored.AccessModes, complete, modesPath)...)
	errs = append(errs, unchanged(spec.Selector, stored.Selector, complete, specPath.Child("selector"))...)
	errs = append(errs, unchanged(spec.Resources.Limits, stored.Resources.Limits, complete, specPath.Child("resources", "limits"))...)
	errs = append(errs, unchanged(spec.DataSource, stored.DataSource, complete && spec.DataSourceRef == nil, specPath.Child("dataSource"))...)
	// The default hides whether a partial claim has left the mode out.
	if complete || *spec.VolumeMode != corev1.PersistentVolumeFilesystem {
		errs = append(errs, unchanged(spec.VolumeMode, stored.VolumeMode, complete, specPath.Child("volumeMode"))...)
	}
	if stored.VolumeName != "" {
		errs = append(errs, unchanged(spec.VolumeName, stored.VolumeName, complete, specPath.Child("volumeName"))...)
	}
	if old.Status.Phase != corev1.ClaimBound {
		errs = append(errs, unchanged(spec.VolumeAttributesClassName, stored.VolumeAttributesClassName, complete, specPath.Child("volumeAttributesClassName"))...)
	}

	// A request may be taken back down to just above the capacity, to recover from a failed expansion.
	size := spec.Resources.Requests.Storage()
	if compareSizes(claim, old) < 0 && (old.Status.Phase != corev1.ClaimBound || size.Cmp(*old.Status.Capacity.Storage()) <= 0) {
		errs = append(errs, field.Forbidden(sizePath, "a claim cannot shrink; keep "+stored.Resources.Requests.Storage().String()+", or create a new claim"))
	}
	return errs
}

// validateClassUpdate lets a class be set once, or be moved from the beta annotation into the field.
func validateClassUpdate(claim, old *corev1.PersistentVolumeClaim, complete bool) field.ErrorList {
	annotation, annotated := claim.Annotations[corev1.BetaStorageClassAnnotation]
	oldAnnotation, wasAnnotated := old.Annotations[corev1.BetaStorageClassAnnotation]
	class, oldClass := claim.Spec.StorageClassName, old.Spec.StorageClassName
	if wasAnnotated && oldClass == nil && class != nil && *class == oldAnnotation && (!annotated || annotation == oldAnnotation) {
		return nil
	}
	errs := unchanged(annotation, oldAnnotation, complete, metadataPath.Child("annotations").Key(corev1.BetaStorageClassAnnotation))
	if oldClass != nil || wasAnnotated {
		errs = append(errs, unchanged(class, oldClass, complete, classPath)...)
	}
	return errs
}

// compareSizes gives 0 if either claim leaves its size out.
func compareSizes(claim, old *corev1.PersistentVolumeClaim) int {
	size, oldSize := claim.Spec.Resources.Requests.Storage(), old.Spec.Resources.Requests.Storage()
	if size.IsZero() || oldSize.IsZero() {
		return 0
	}
	return size.Cmp(*oldSize)
}

func (c *Chain) checkExpansion(ctx context.Context, old *corev1.PersistentVolumeClaim) (Refusal, error) {
	const remedy = "keep its size, or copy the data to a new claim"
	name := binder.GetPersistentVolumeClaimClass(old)
	if name == "" {
		return refuse(reviewv1.ReasonResizeForbidden, "a claim without a StorageClass cannot grow; %s", remedy), nil
	}
	class, err := c.cluster.StorageClass(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case class == nil && !c.cluster.Knows(kinds.StorageClass):
		// Files that hold no class say nothing about this one.
	case class == nil || !ptr.Deref(class.AllowVolumeExpansion, false):
		return refuse(reviewv1.ReasonResizeForbidden, "StorageClass %.253q does not allow expansion; have its allowVolumeExpansion set, %s", name, remedy), nil
	}
	return nil, nil
}
