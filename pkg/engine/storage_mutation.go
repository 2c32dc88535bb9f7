package engine

import (
	"cmp"
	"fmt"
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
	mutated := *claim
	spec := &mutated.Spec
	changed := false

	if spec.Selector != nil || spec.VolumeName != "" {
		selector := withTenantTerm(spec.Selector, v.tenantName())
		if !sameSelector(selector, spec.Selector) && (creates || sameSelector(selector, old.Spec.Selector)) {
			spec.Selector, changed = selector, true
		}
	}

	// A default's conditions see the new selector, as they would if the webhook were called again.
	shown := *cmp.Or(request.Unprepared, request.Object).(*corev1.PersistentVolumeClaim)
	shown.Spec.Selector = spec.Selector
	v.show(&shown)
	class, err := v.classToFillIn(&shown, old, request.ClassFilledIn)
	if err != nil {
		return nil, err
	}
	if class != "" && !isClass(spec.StorageClassName, class) && (creates || isClass(old.Spec.StorageClassName, class)) {
		spec.StorageClassName, changed = &class, true
	}

	if !changed {
		return nil, nil
	}
	return &mutated, nil
}

// classToFillIn returns "" if the claim keeps the class that it has. old is nil on creation.
func (v *evaluation) classToFillIn(claim, old *corev1.PersistentVolumeClaim, isClusterDefault bool) (string, error) {
	v.trace.leaveUnconsulted(tenant.TopicStorageDefault, "the claim names its class")
	named := claim.Spec.StorageClassName
	if metav1.HasAnnotation(claim.ObjectMeta, corev1.BetaStorageClassAnnotation) || old != nil && named != nil && isClass(old.Spec.StorageClassName, *named) {
		return "", nil
	}
	if old != nil {
		replay := v.replayAsCreation(claim)
		class, err := replay.classToFillIn(claim, nil, false)
		return class, cmp.Or(err, replay.err)
	}
	if named == nil || isClusterDefault {
		return v.defaultStorageClass(), nil
	}
	if replaces, err := v.replacesClass(claim); !replaces || err != nil {
		return "", err
	}
	class := v.defaultStorageClass()
	if class != "" {
		v.warnings = append(v.warnings, fmt.Sprintf(
			"Tenant %q may not use the cluster's default StorageClass %q, so the claim gets %q; name that class, or none", v.tenantName(), *named, class))
	}
	return class, nil
}

// defaultStorageClass returns that of the first rule that applies, or else the Tenant's, or "".
func (v *evaluation) defaultStorageClass() string {
	class := v.firstDefault(tenant.TopicStorageDefault)
	if list := v.policy.rules().storageClasses; class == "" && list != nil && len(list.Faults) == 0 {
		return list.Default
	}
	return class
}

// replacesClass reports whether the claim names the cluster's default class, and would be refused
// for it. Capsule replaces that class, so charts that name it have come to rely on that.
func (v *evaluation) replacesClass(claim *corev1.PersistentVolumeClaim) (bool, error) {
	setting := v.options.ReplacesDefaultClass
	if setting != nil && !*setting {
		return false, nil
	}
	if refused, err := v.judgeByList(claim); refused == nil || refused.reason != reviewv1.ReasonStorageClassForbidden {
		return false, err
	}
	class, err := v.state.StorageClass(v.ctx, *claim.Spec.StorageClassName)
	if class == nil || !IsDefaultClass(class) {
		return false, err
	}
	if setting != nil {
		return true, nil
	}
	configuration, err := v.state.Configuration(v.ctx, v.options.Configuration)
	return configuration != nil, err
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
