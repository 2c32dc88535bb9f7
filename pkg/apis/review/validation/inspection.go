package validation

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// maxAssumedLimits bounds the quotas and limit ranges, since every claim of a set is held to each.
const maxAssumedLimits = 100

func inspection(spec *reviewv1.Inspection, specPath *field.Path) field.ErrorList {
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
	for i := range assume.Volumes {
		named(assume.Volumes[i].Name, path.Child("volumes").Index(i))
	}
	errs = append(errs, atMost(maxAssumedLimits, len(assume.ResourceQuotas), path.Child("resourceQuotas"))...)
	for i := range assume.ResourceQuotas {
		named(assume.ResourceQuotas[i].Name, path.Child("resourceQuotas").Index(i))
	}
	errs = append(errs, atMost(maxAssumedLimits, len(assume.LimitRanges), path.Child("limitRanges"))...)
	for i := range assume.LimitRanges {
		named(assume.LimitRanges[i].Name, path.Child("limitRanges").Index(i))
	}
	if entriesOfLimits(assume) > maxLimitEntries {
		errs = append(errs, field.Forbidden(path, fmt.Sprintf("the quotas and limit ranges may have %d entries in all", maxLimitEntries)))
	}
	for i := range assume.StorageClasses {
		named(assume.StorageClasses[i].Name, path.Child("storageClasses").Index(i))
	}
	for i := range assume.DeviceClasses {
		named(assume.DeviceClasses[i].Name, path.Child("deviceClasses").Index(i))
	}
	for i := range assume.VolumeAttributesClasses {
		named(assume.VolumeAttributesClasses[i].Name, path.Child("volumeAttributesClasses").Index(i))
	}
	for i := range assume.ClaimPolicies {
		at := path.Child("claimPolicies").Index(i)
		assumed, err := tenant.Decode[tenant.ClaimPolicy](assume.ClaimPolicies[i].Raw)
		if err != nil {
			return append(errs, field.Invalid(at, field.OmitValueType{}, err.Error()))
		}
		errs = append(errs, identity(assumed.TypeMeta, tenant.PolicyKind, []string{tenant.PolicyGroupVersion.String()}, at)...)
		named(assumed.Name, at)
	}
	if assume.Tenant != nil {
		assumed, err := tenant.Decode[tenant.Tenant](assume.Tenant.Raw)
		if err != nil {
			return append(errs, field.Invalid(path.Child("tenant"), field.OmitValueType{}, err.Error()))
		}
		errs = append(errs, identity(assumed.TypeMeta, tenant.Kind, []string{tenant.SchemeGroupVersion.String()}, path.Child("tenant"))...)
		named(assumed.Name, path.Child("tenant"))
	}
	return errs
}

// ClaimOptionsReview returns what is wrong with the review's question.
func ClaimOptionsReview(review *reviewv1.ClaimOptionsReview) field.ErrorList {
	return inspection(&review.Spec.Inspection, reviewSpec)
}

// maxLimitEntries is there because Kubernetes' quota library takes quadratic time.
const maxLimitEntries = 1000

func entriesOfLimits(assume *reviewv1.Assumptions) (entries int) {
	for _, quota := range assume.ResourceQuotas {
		entries += len(quota.Spec.Hard) + len(quota.Spec.Scopes)
		for _, term := range ptr.Deref(quota.Spec.ScopeSelector, corev1.ScopeSelector{}).MatchExpressions {
			entries += 1 + len(term.Values)
		}
	}
	for _, limitRange := range assume.LimitRanges {
		for _, limit := range limitRange.Spec.Limits {
			entries += 1 + len(limit.Min) + len(limit.Max)
		}
	}
	return entries
}
