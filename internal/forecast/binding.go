package forecast

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	binder "k8s.io/component-helpers/storage/volume"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Fits reports whether Kubernetes could choose the volume for the claim, were the volume not held.
// It must be free, or reserved for that claim.
func Fits(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	if !binder.CheckAccessModes(claim, volume) {
		return false
	}
	volume = engine.WithoutHold(volume)
	if volume.Status.Phase != corev1.VolumeAvailable {
		// The binder makes a volume without a claimRef Available at its next look.
		available := *volume
		available.Status.Phase = corev1.VolumeAvailable
		volume = &available
	}
	match, err := binder.FindMatchingVolume(claim, []*corev1.PersistentVolume{volume}, nil, nil, false, true)
	return err == nil && match != nil
}

// BindsLate reports whether the scheduler, and not the binder, chooses volumes of the class, which may be nil.
func BindsLate(class *storagev1.StorageClass) bool {
	return class != nil && class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
}
