package holds

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	binder "k8s.io/component-helpers/storage/volume"

	"github.com/claimcheck/claimcheck/internal/forecast"
)

// fits reports whether Kubernetes could bind the claim to the volume, were that not held.
func fits(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	if claim.Spec.VolumeName == "" {
		return forecast.Fits(volume, claim)
	}
	// The binder does not hold a named volume to the selector.
	naming := *claim
	naming.Spec.Selector = nil
	return claim.Spec.VolumeName == volume.Name && forecast.Fits(volume, &naming)
}

// isScheduled reports whether the scheduler, and not the binder, chooses the claim's volume.
func (h *Holder) isScheduled(ctx context.Context, claim *corev1.PersistentVolumeClaim) bool {
	class, _ := h.cached.State().StorageClass(ctx, binder.GetPersistentVolumeClaimClass(claim)) // The cache cannot fail.
	return claim.Spec.VolumeName == "" && forecast.BindsLate(class)
}

// isSeeking reports whether the claim still looks among the existing volumes, and no provisioner
// has been asked for a new one.
func (h *Holder) isSeeking(ctx context.Context, claim *corev1.PersistentVolumeClaim) bool {
	if claim.Spec.VolumeName != "" {
		return false
	}
	if h.isScheduled(ctx, claim) {
		return !binder.IsDelayBindingProvisioning(claim)
	}
	return !metav1.HasAnnotation(claim.ObjectMeta, binder.AnnStorageProvisioner)
}

func (h *Holder) mayHave(ctx context.Context, volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	may, _ := h.cached.MayBind(ctx, volume, claim) // If that cannot be told, it may not.
	return may
}

// rightfulClaim returns a waiting claim that fits the volume and may have it, or nil.
func (h *Holder) rightfulClaim(ctx context.Context, volume *corev1.PersistentVolume, waiting []*corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	at := slices.IndexFunc(waiting, func(claim *corev1.PersistentVolumeClaim) bool {
		// Once the scheduler has chosen a node for a new volume, it looks at no existing one.
		return fits(volume, claim) && !binder.IsDelayBindingProvisioning(claim) && h.mayHave(ctx, volume, claim)
	})
	if at < 0 {
		return nil
	}
	return waiting[at]
}
