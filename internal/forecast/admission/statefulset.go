package admission

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/claimcheck/claimcheck/internal/forecast"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// CheckClaimTemplates refuses a manifest that changes the claim templates of a stored StatefulSet.
// One that has none leaves them as they are.
func CheckClaimTemplates(written, stored *appsv1.StatefulSet) Refusal {
	same := func(a, b corev1.PersistentVolumeClaim) bool { return a.Name == b.Name && forecast.AskAlike(&a, &b) }
	if templates := written.Spec.VolumeClaimTemplates; len(templates) == 0 || slices.EqualFunc(templates, stored.Spec.VolumeClaimTemplates, same) {
		return nil
	}
	return refuse(reviewv1.ReasonInvalid, "spec.volumeClaimTemplates: Forbidden: cannot be changed; "+
		"change the claims themselves, delete the StatefulSet with --cascade=orphan, and create it again")
}
