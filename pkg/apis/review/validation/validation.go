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
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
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

var specPath = field.NewPath("spec")

// StorageAccessReview returns what is wrong with the review's question.
func StorageAccessReview(review *reviewv1.StorageAccessReview) field.ErrorList {
	spec := &review.Spec
	errs := inspection(&spec.Inspection)
	if spec.Claim == nil {
		errs = append(errs, field.Required(specPath.Child("claim"), "the PersistentVolumeClaim to ask about"))
	} else {
		errs = append(errs, volumeClaim(spec.Claim, review.Namespace, specPath.Child("claim"))...)
	}
	switch spec.Operation {
	case "", admissionv1.Create:
		if spec.OldClaim != nil {
			errs = append(errs, field.Forbidden(specPath.Child("oldClaim"), "only for operation UPDATE"))
		}
	case admissionv1.Update:
		if spec.OldClaim != nil {
			errs = append(errs, volumeClaim(spec.OldClaim, review.Namespace, specPath.Child("oldClaim"))...)
		}
	default:
		errs = append(errs, field.NotSupported(specPath.Child("operation"), spec.Operation,
			[]admissionv1.Operation{admissionv1.Create, admissionv1.Update}))
	}
	return errs
}

// DeviceClassReview returns what is wrong with the review's question.
func DeviceClassReview(review *reviewv1.DeviceClassReview) field.ErrorList {
	spec := &review.Spec
	errs := inspection(&spec.Inspection)
	given := 0
	if claim := spec.Claim; claim != nil {
		given++
		path := specPath.Child("claim")
		errs = append(errs, identity(claim.TypeMeta, "ResourceClaim", DeviceAPIVersions, path)...)
		errs = append(errs, namespace(claim.Namespace, review.Namespace, path)...)
		errs = append(errs, deviceRequests(claim.Spec.Devices.Requests, path.Child("spec", "devices", "requests"))...)
	}
	if template := spec.Template; template != nil {
		given++
		path := specPath.Child("template")
		errs = append(errs, identity(template.TypeMeta, "ResourceClaimTemplate", DeviceAPIVersions, path)...)
		errs = append(errs, namespace(template.Namespace, review.Namespace, path)...)
		errs = append(errs, deviceRequests(template.Spec.Spec.Devices.Requests, path.Child("spec", "spec", "devices", "requests"))...)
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

func deviceRequests(requests []resourcev1.DeviceRequest, path *field.Path) field.ErrorList {
	if len(requests) > resourcev1.DeviceRequestsMaxSize {
		return field.ErrorList{field.TooMany(path, len(requests), resourcev1.DeviceRequestsMaxSize)}
	}
	var errs field.ErrorList
	for i, request := range requests {
		switch alternatives := len(request.FirstAvailable); {
		case request.Exactly == nil && alternatives == 0:
			errs = append(errs, field.Required(path.Index(i), "one of exactly and firstAvailable"))
		case request.Exactly != nil && alternatives > 0:
			errs = append(errs, field.Forbidden(path.Index(i), "only one of exactly and firstAvailable may be set"))
		case alternatives > resourcev1.FirstAvailableDeviceRequestMaxSize:
			errs = append(errs, field.TooMany(path.Index(i).Child("firstAvailable"), alternatives, resourcev1.FirstAvailableDeviceRequestMaxSize))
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

func inspection(spec *reviewv1.Inspection) field.ErrorList {
	var errs field.ErrorList
	if spec.NamesSubject() && spec.User == "" {
		errs = append(errs, field.Required(specPath.Child("user"), "spec.groups, spec.uid and spec.extra describe a user"))
	}
	if spec.Assume != nil {
		errs = append(errs, assumptions(spec.Assume, specPath.Child("assume"))...)
	}
	return errs
}

func assumptions(assume *reviewv1.Assumptions, path *field.Path) field.ErrorList {
	errs := metavalidation.ValidateLabels(assume.NamespaceLabels, path.Child("namespaceLabels"))
	named := func(name string, path *field.Path) {
		if name == "" {
			errs = append(errs, field.Required(path.Child("metadata", "name"), "an assumed object replaces the one of its name"))
		}
	}
	if assume.Volume != nil {
		named(assume.Volume.Name, path.Child("volume"))
	}
	for i := range assume.StorageClasses {
		named(assume.StorageClasses[i].Name, path.Child("storageClasses").Index(i))
	}
	for i := range assume.DeviceClasses {
		named(assume.DeviceClasses[i].Name, path.Child("deviceClasses").Index(i))
	}
	if assume.Tenant != nil {
		assumed, err := tenant.Decode(assume.Tenant.Raw)
		if err != nil {
			return append(errs, field.Invalid(path.Child("tenant"), field.OmitValueType{}, err.Error()))
		}
		errs = append(errs, identity(assumed.TypeMeta, tenant.Kind, []string{tenant.SchemeGroupVersion.String()}, path.Child("tenant"))...)
		named(assumed.Name, path.Child("tenant"))
	}
	return errs
}
