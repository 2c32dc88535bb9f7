package forecast

import (
	corev1 "k8s.io/api/core/v1"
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
