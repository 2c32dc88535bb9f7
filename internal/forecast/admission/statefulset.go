package admission

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// CheckClaimTemplates refuses a manifest that changes the claim templates of a stored StatefulSet.
// One that has none leaves them as they are.
func CheckClaimTemplates(written, stored *appsv1.StatefulSet) Refusal {
	same := func(a, b corev1.PersistentVolumeClaim) bool {
		return equality.Semantic.DeepEqual(essenceOf(&a), essenceOf(&b))
	}
	if templates := written.Spec.VolumeClaimTemplates; len(templates) == 0 || slices.EqualFunc(templates, stored.Spec.VolumeClaimTemplates, same) {
		return nil
	}
	return refuse(reviewv1.ReasonInvalid, "spec.volumeClaimTemplates: Forbidden: cannot be changed; "+
		"change the claims themselves, delete the StatefulSet with --cascade=orphan, and create it again")
}

func essenceOf(template *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	essence := &corev1.PersistentVolumeClaim{Spec: template.Spec}
	essence.Name, essence.Labels, essence.Annotations = template.Name, template.Labels, template.Annotations
	essence.Spec.VolumeMode = cmp.Or(essence.Spec.VolumeMode, new(corev1.PersistentVolumeFilesystem))
	// A cluster without the feature drops this.
	essence.Spec.VolumeAttributesClassName = nil
	return essence
}
