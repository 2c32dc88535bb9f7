package engine

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// StorageClassOf returns the class that Kubernetes will use for the claim, and whether it has one.
func StorageClassOf(claim *corev1.PersistentVolumeClaim) (string, bool) {
	if name, ok := claim.Annotations[corev1.BetaStorageClassAnnotation]; ok {
		return name, true
	}
	if name := claim.Spec.StorageClassName; name != nil {
		return *name, true
	}
	return "", false
}

func changesClass(claim, old *corev1.PersistentVolumeClaim) bool {
	name, has := StorageClassOf(claim)
	oldName, had := StorageClassOf(old)
	_, annotated := claim.Annotations[corev1.BetaStorageClassAnnotation]
	_, wasAnnotated := old.Annotations[corev1.BetaStorageClassAnnotation]
	return name != oldName || has != had || annotated != wasAnnotated
}

// judgeStorageClass applies the Tenant-wide list.
func (v *evaluation) judgeStorageClass(claim *corev1.PersistentVolumeClaim) (*denial, error) {
	list := v.policy.rules().storageClasses
	if list == nil {
		return nil, nil
	}
	if len(list.Faults) > 0 {
		return invalidPolicy(v.tenantName(), list.Faults[0]), nil
	}
	name, has := StorageClassOf(claim)
	if name == "" {
		// The empty class asks for an existing volume, which the ownership checks cover.
		if has && (claim.Spec.VolumeName != "" || claim.Spec.Selector != nil) {
			return nil, nil
		}
		return deny(reviewv1.ReasonStorageClassRequired, "Tenant %q requires a StorageClass; %s", v.tenantName(), list.advice()), nil
	}
	if list.allowsName(name, v.caches) {
		return nil, nil
	}
	if list.selector != nil {
		class, err := v.state.StorageClass(v.ctx, name)
		if err != nil {
			return nil, fmt.Errorf("reading StorageClass %q: %w", name, err)
		}
		if class != nil && list.allowsLabels(class.Labels) {
			return nil, nil
		}
	}
	return deny(reviewv1.ReasonStorageClassForbidden, "StorageClass %.253q is not allowed for Tenant %q; %s", name, v.tenantName(), list.advice()), nil
}
