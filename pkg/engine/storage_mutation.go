package engine

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// mutate returns the claim with the tenant term and the Tenant's default class, or nil if it stays
// as it is. Both fields are immutable, so an update gets a change only if that gives the stored
// value back: the same manifest can then be applied twice.
func (volumeClaims) mutate(v *evaluation, request *ClaimRequest) (Object, error) {
	claim, old := asVolumeClaims(request.Object, request.Old)
	creates := old == nil
	spec := claim.Spec
	changed := false

	if spec.Selector != nil || spec.VolumeName != "" {
		selector := withTenantTerm(spec.Selector, v.tenantName())
		if !sameSelector(selector, spec.Selector) && (creates || sameSelector(selector, old.Spec.Selector)) {
			spec.Selector, changed = selector, true
		}
	}

	_, annotated := claim.Annotations[corev1.BetaStorageClassAnnotation]
	omitted := !annotated && (spec.StorageClassName == nil || creates && request.ClassFilledIn)
	if list := v.policy.rules().storageClasses; omitted && list != nil && list.Default != "" && len(list.Faults) == 0 {
		class := list.Default
		if !isClass(spec.StorageClassName, class) && (creates || isClass(old.Spec.StorageClassName, class)) {
			spec.StorageClassName, changed = &class, true
		}
	}

	if !changed {
		return nil, nil
	}
	mutated := *claim
	mutated.Spec = spec
	return &mutated, nil
}

func isClass(field *string, name string) bool { return field != nil && *field == name }

func sameSelector(a, b *metav1.LabelSelector) bool {
	return a != nil && b != nil && equality.Semantic.DeepEqual(a, b)
}

// withTenantTerm returns a selector that selects only the Tenant's volumes.
func withTenantTerm(selector *metav1.LabelSelector, tenantName string) *metav1.LabelSelector {
	confined := &metav1.LabelSelector{}
	if selector != nil {
		selector.DeepCopyInto(confined)
	}
	delete(confined.MatchLabels, tenant.Label)
	confined.MatchExpressions = append(
		slices.DeleteFunc(confined.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key == tenant.Label }),
		metav1.LabelSelectorRequirement{Key: tenant.Label, Operator: metav1.LabelSelectorOpIn, Values: []string{tenantName}},
	)
	return confined
}

// judgeSelector refuses a new claim whose tenant term a later webhook has taken out again.
func (v *evaluation) judgeSelector(claim *corev1.PersistentVolumeClaim) *denial {
	selector := claim.Spec.Selector
	if selector == nil || slices.ContainsFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool {
		return r.Key == tenant.Label && r.Operator == metav1.LabelSelectorOpIn && slices.Equal(r.Values, []string{v.tenantName()})
	}) {
		return nil
	}
	return deny(reviewv1.ReasonCrossTenantVolume,
		"spec.selector could select volumes that are not those of Tenant %q, because its term on %s was removed; ask an administrator which webhook rewrites selectors",
		v.tenantName(), tenant.Label)
}
