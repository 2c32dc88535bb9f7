package admission

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/claimcheck/claimcheck/internal/kinds"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// VolumeClaims are the Rules of PersistentVolumeClaims.
var VolumeClaims Rules = volumeClaims{}

type volumeClaims struct{}

func (volumeClaims) meter() *meter { return volumeMeter }

func (volumeClaims) check(ctx context.Context, c *Chain, request Request) (Refusal, error) {
	claim := request.Object.(*corev1.PersistentVolumeClaim)
	old, _ := request.Old.(*corev1.PersistentVolumeClaim)
	errs := append(validateMetadata(claim), validateVolumeSpec(&claim.Spec, old != nil)...)
	if old != nil {
		errs = append(errs, validateVolumeUpdate(claim, old, request.Complete)...)
	}
	if refusal := invalid(request, errs); refusal != nil {
		return refusal, nil
	}
	grows := old != nil && compareSizes(claim, old) > 0
	if grows && old.Status.Phase != corev1.ClaimBound {
		return refuse(reviewv1.ReasonResizeForbidden, "only a Bound claim can grow, and this one is %s; wait until it binds, or delete it and create it again", old.Status.Phase), nil
	}
	if old == nil || old.DeletionTimestamp == nil {
		if refusal, err := c.checkLimitRanges(ctx, claim); refusal != nil || err != nil {
			return refusal, err
		}
	}
	if grows {
		return c.checkExpansion(ctx, old)
	}
	return nil, nil
}

var (
	accessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany, corev1.ReadWriteMany, corev1.ReadWriteOnce, corev1.ReadWriteOncePod}
	volumeModes = []corev1.PersistentVolumeMode{corev1.PersistentVolumeBlock, corev1.PersistentVolumeFilesystem}
	sizePath    = specPath.Child("resources", "requests", "storage")
	modesPath   = specPath.Child("accessModes")
	classPath   = specPath.Child("storageClassName")
)

func validateVolumeSpec(spec *corev1.PersistentVolumeClaimSpec, isUpdate bool) (errs field.ErrorList) {
	if len(spec.AccessModes) == 0 {
		errs = append(errs, field.Required(modesPath, "name at least one, such as ReadWriteOnce"))
	}
	for _, mode := range spec.AccessModes {
		if !slices.Contains(accessModes, mode) {
			errs = append(errs, field.NotSupported(modesPath, mode, accessModes))
		}
	}
	isShared := func(mode corev1.PersistentVolumeAccessMode) bool { return mode != corev1.ReadWriteOncePod }
	if slices.Contains(spec.AccessModes, corev1.ReadWriteOncePod) && slices.ContainsFunc(spec.AccessModes, isShared) {
		errs = append(errs, field.Forbidden(modesPath, "ReadWriteOncePod must be the only mode"))
	}
	if size, sized := spec.Resources.Requests[corev1.ResourceStorage]; !sized {
		errs = append(errs, field.Required(sizePath, "give a size, such as 1Gi"))
	} else if size.Sign() <= 0 {
		errs = append(errs, field.Invalid(sizePath, size.String(), "must be greater than zero"))
	}
	if class := ptr.Deref(spec.StorageClassName, ""); class != "" {
		errs = append(errs, validateName(class, apivalidation.NameIsDNSSubdomain, classPath)...)
	}
	if spec.VolumeMode != nil && !slices.Contains(volumeModes, *spec.VolumeMode) {
		errs = append(errs, field.NotSupported(specPath.Child("volumeMode"), *spec.VolumeMode, volumeModes))
	}
	// An update cannot change the rest, and what is stored may be older than these rules.
	if !isUpdate {
		errs = append(errs, metavalidation.ValidateLabelSelector(spec.Selector, metavalidation.LabelSelectorValidationOptions{}, specPath.Child("selector"))...)
		errs = append(errs, validateDataSource(spec)...)
	}
	return errs
}

func validateDataSource(spec *corev1.PersistentVolumeClaimSpec) (errs field.ErrorList) {
	ref, source, path := spec.DataSourceRef, spec.DataSource, specPath.Child("dataSourceRef")
	// Most clusters drop a reference to another namespace before they validate it.
	if ref == nil || ptr.Deref(ref.Namespace, "") != "" {
		return nil
	}
	if ref.Name == "" {
		errs = append(errs, field.Required(path.Child("name"), ""))
	}
	if ptr.Deref(ref.APIGroup, "") == "" && ref.Kind != kinds.PersistentVolumeClaim.Name {
		errs = append(errs, field.Invalid(path.Child("kind"), ref.Kind, "must be PersistentVolumeClaim unless apiGroup is set"))
	}
	if source != nil && (ptr.Deref(source.APIGroup, "") != ptr.Deref(ref.APIGroup, "") || source.Kind != ref.Kind || source.Name != ref.Name) {
		errs = append(errs, field.Forbidden(specPath.Child("dataSource"), "must name the same object as dataSourceRef"))
	}
	return errs
}
