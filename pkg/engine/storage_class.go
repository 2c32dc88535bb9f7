package engine

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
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

// changesWhatIsBought reports whether an update changes the class, the size or the attributes class.
func changesWhatIsBought(claim, old *corev1.PersistentVolumeClaim) bool {
	return changesClass(claim, old) || attributesClassOf(claim) != attributesClassOf(old) ||
		!claim.Spec.Resources.Requests.Storage().Equal(*old.Spec.Resources.Requests.Storage())
}

func attributesClassOf(claim *corev1.PersistentVolumeClaim) string {
	return ptr.Deref(claim.Spec.VolumeAttributesClassName, "")
}

// IsDefaultClass reports whether Kubernetes may give the class to a claim that names none.
func IsDefaultClass(class *storagev1.StorageClass) bool {
	return class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
		class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
}

// judgeClassRules applies the rules on the claim's StorageClass, and those on its attributes class.
func (v *evaluation) judgeClassRules(claim *corev1.PersistentVolumeClaim) (ruling, error) {
	name, _ := StorageClassOf(claim)
	ruled, err := judgeNamedClass(v, &storageClass, name, v.state.StorageClass)
	if attributesClassOf(claim) == "" || err != nil {
		v.trace.leaveUnconsulted(tenant.TopicAttributesClasses, "the claim names no VolumeAttributesClass")
		return ruled, err
	}
	attributes, err := judgeNamedClass(v, &attributesClass, attributesClassOf(claim), v.state.AttributesClass)
	return ruled.and(attributes), err
}

// judgeNamedClass reads the class only if a rule looks at its labels.
func judgeNamedClass[T any, P interface {
	*T
	metav1.Object
}](v *evaluation, kind *classKind, name string, read func(context.Context, string) (P, error)) (ruling, error) {
	rules, c := v.rulesOn(kind), class{name: name}
	if len(rules.blocks) == 0 {
		return ruling{}, nil
	}
	if rules.readsLabels && name != "" {
		object, err := read(v.ctx, name)
		if err != nil {
			return ruling{}, fmt.Errorf("reading %s %q: %w", kind.name, name, err)
		}
		c = classFrom(name, object)
	}
	v.traceClassRules(&rules, c)
	return v.judgeByRules(&rules, c), nil
}

// judgeByList applies the Tenant-wide list.
func (v *evaluation) judgeByList(claim *corev1.PersistentVolumeClaim) (*denial, error) {
	list := v.policy.rules().storageClasses
	if list == nil {
		return nil, nil
	}
	if len(list.Faults) > 0 {
		return invalidPolicy(tenant.Kind, v.tenantName(), list.Faults[0]), nil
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
