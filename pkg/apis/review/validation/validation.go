// Package validation checks the questions that reviews ask. It demands only what policy needs of a
// claim; the rest is Kubernetes' to validate.
package validation

import (
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// maxClassNames is the most references that a real claim can hold.
const maxClassNames = resourcev1.DeviceRequestsMaxSize * resourcev1.FirstAvailableDeviceRequestMaxSize

// DeviceAPIVersions are the versions of resource.k8s.io whose claims have the shape of v1.
var DeviceAPIVersions = []string{"resource.k8s.io/v1", "resource.k8s.io/v1beta2"}

// maxErrors is there because apimachinery takes quadratic time to make one message of a list.
const maxErrors = 500

// Invalid returns the API error that lists the first of the errors.
func Invalid(kind schema.GroupKind, name string, errs field.ErrorList) *apierrors.StatusError {
	return apierrors.NewInvalid(kind, name, errs[:min(len(errs), maxErrors)])
}

var reviewSpec = field.NewPath("spec")

// StorageAccessReview returns what is wrong with the review's question.
func StorageAccessReview(review *reviewv1.StorageAccessReview) field.ErrorList {
	return storageSpec(&review.Spec, review.Namespace, reviewSpec)
}

func storageSpec(spec *reviewv1.StorageAccessReviewSpec, reviewNamespace string, specPath *field.Path) field.ErrorList {
	errs := inspection(&spec.Inspection, specPath)
	if spec.Claim == nil {
		errs = append(errs, field.Required(specPath.Child("claim"), "the PersistentVolumeClaim to ask about"))
	} else {
		errs = append(errs, volumeClaim(spec.Claim, reviewNamespace, specPath.Child("claim"))...)
	}
	switch spec.Operation {
	case "", admissionv1.Create:
		if spec.OldClaim != nil {
			errs = append(errs, field.Forbidden(specPath.Child("oldClaim"), "only for operation UPDATE"))
		}
	case admissionv1.Update:
		if spec.OldClaim != nil {
			errs = append(errs, volumeClaim(spec.OldClaim, reviewNamespace, specPath.Child("oldClaim"))...)
		}
	default:
		errs = append(errs, field.NotSupported(specPath.Child("operation"), spec.Operation,
			[]admissionv1.Operation{admissionv1.Create, admissionv1.Update}))
	}
	return errs
}

// DeviceClassReview returns what is wrong with the review's question.
func DeviceClassReview(review *reviewv1.DeviceClassReview) field.ErrorList {
	return deviceSpec(&review.Spec, review.Namespace, reviewSpec)
}

func deviceSpec(spec *reviewv1.DeviceClassReviewSpec, reviewNamespace string, specPath *field.Path) field.ErrorList {
	errs := inspection(&spec.Inspection, specPath)
	// In a whole manifest, a malformed request is Kubernetes' to refuse, and so an answer. No stored claim has one.
	leavesShapeToKubernetes := spec.Complete && !spec.PolicyOnly
	given := 0
	if spec.Claim != nil {
		given++
		errs = append(errs, resourceClaim(spec.Claim, reviewNamespace, specPath.Child("claim"), leavesShapeToKubernetes)...)
		errs = append(errs, resourceClaim(spec.OldClaim, reviewNamespace, specPath.Child("oldClaim"), false)...)
	} else if spec.OldClaim != nil {
		errs = append(errs, field.Forbidden(specPath.Child("oldClaim"), "only with claim"))
	}
	if spec.Template != nil {
		given++
		errs = append(errs, template(spec.Template, reviewNamespace, specPath.Child("template"), leavesShapeToKubernetes)...)
		errs = append(errs, template(spec.OldTemplate, reviewNamespace, specPath.Child("oldTemplate"), false)...)
	} else if spec.OldTemplate != nil {
		errs = append(errs, field.Forbidden(specPath.Child("oldTemplate"), "only with template"))
	}
	if len(spec.ClassNames) > 0 {
		given++
		errs = append(errs, classNames(spec.ClassNames, specPath.Child("classNames"))...)
	}
	switch {
	case given == 0:
		errs = append(errs, field.Required(specPath, "one of spec.claim, spec.template and spec.classNames"))
	case given > 1:
		errs = append(errs, field.Forbidden(specPath, "only one of spec.claim, spec.template and spec.classNames may be set"))
	}
	return errs
}

func resourceClaim(claim *resourcev1.ResourceClaim, reviewNamespace string, path *field.Path, anyShape bool) field.ErrorList {
	if claim == nil {
		return nil
	}
	return slices.Concat(identity(claim.TypeMeta, "ResourceClaim", DeviceAPIVersions, path),
		namespace(claim.Namespace, reviewNamespace, path), claimSpec(&claim.Spec, path.Child("spec"), anyShape))
}

func template(template *resourcev1.ResourceClaimTemplate, reviewNamespace string, path *field.Path, anyShape bool) field.ErrorList {
	if template == nil {
		return nil
	}
	return slices.Concat(identity(template.TypeMeta, "ResourceClaimTemplate", DeviceAPIVersions, path),
		namespace(template.Namespace, reviewNamespace, path), claimSpec(&template.Spec.Spec, path.Child("spec", "spec"), anyShape))
}

// claimSpec refuses too many requests even with anyShape, since they are never judged.
func claimSpec(spec *resourcev1.ResourceClaimSpec, path *field.Path, anyShape bool) field.ErrorList {
	faults := DeviceRequests(spec.Devices.Requests, path.Child("devices", "requests"))
	if anyShape {
		return faults.Filter(field.NewErrorTypeMatcher(field.ErrorTypeRequired), field.NewErrorTypeMatcher(field.ErrorTypeForbidden))
	}
	return faults
}

func volumeClaim(claim *corev1.PersistentVolumeClaim, reviewNamespace string, path *field.Path) field.ErrorList {
	return append(identity(claim.TypeMeta, "PersistentVolumeClaim", []string{"v1"}, path),
		namespace(claim.Namespace, reviewNamespace, path)...)
}

// identity refuses an object of another type, which would decode as an empty claim and be allowed.
func identity(given metav1.TypeMeta, kind string, apiVersions []string, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	if given.Kind != "" && given.Kind != kind {
		errs = append(errs, field.NotSupported(path.Child("kind"), given.Kind, []string{kind}))
	}
	if given.APIVersion != "" && !slices.Contains(apiVersions, given.APIVersion) {
		errs = append(errs, field.NotSupported(path.Child("apiVersion"), given.APIVersion, apiVersions))
	}
	return errs
}

func namespace(given, reviewNamespace string, path *field.Path) field.ErrorList {
	if given == "" || given == reviewNamespace {
		return nil
	}
	return field.ErrorList{field.Invalid(path.Child("metadata", "namespace"), given, "must be the review's namespace, "+reviewNamespace)}
}

// DeviceRequests checks the number and the shape of a claim's requests.
func DeviceRequests(requests []resourcev1.DeviceRequest, path *field.Path) field.ErrorList {
	if len(requests) > resourcev1.DeviceRequestsMaxSize {
		return field.ErrorList{field.TooMany(path, len(requests), resourcev1.DeviceRequestsMaxSize)}
	}
	var errs field.ErrorList
	for i, request := range requests {
		switch alternatives := len(request.FirstAvailable); {
		case alternatives > resourcev1.FirstAvailableDeviceRequestMaxSize:
			errs = append(errs, field.TooMany(path.Index(i).Child("firstAvailable"), alternatives, resourcev1.FirstAvailableDeviceRequestMaxSize))
		case request.Exactly == nil && alternatives == 0:
			errs = append(errs, field.Required(path.Index(i), "one of exactly and firstAvailable"))
		case request.Exactly != nil && alternatives > 0:
			errs = append(errs, field.Forbidden(path.Index(i), "only one of exactly and firstAvailable may be set"))
		}
	}
	return errs
}

func classNames(names []string, path *field.Path) field.ErrorList {
	if len(names) > maxClassNames {
		return field.ErrorList{field.TooMany(path, len(names), maxClassNames)}
	}
	var errs field.ErrorList
	for i, name := range names {
		errs = append(errs, tenant.ValidateClassName(name, path.Index(i))...)
	}
	return errs
}
