package engine

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A hold is a claimRef that names no claim. It hides an Available volume from the binder, which
// would otherwise offer it again and again to a claim that may not have it.
const (
	// HoldNamespace has a dot, so no namespace can have this name.
	HoldNamespace = "claimcheck.dev"
	holdPrefix    = "held-from-"
)

// HoldFrom returns the claimRef that keeps a volume from the claim with that UID.
func HoldFrom(claim types.UID) *corev1.ObjectReference {
	return &corev1.ObjectReference{Namespace: HoldNamespace, Name: holdPrefix + string(claim)}
}

// HeldFrom returns the UID of the claim that the volume is held from, if it is held.
func HeldFrom(volume *corev1.PersistentVolume) (claim types.UID, held bool) {
	ref := volume.Spec.ClaimRef
	if ref == nil || ref.Namespace != HoldNamespace {
		return "", false
	}
	return types.UID(strings.TrimPrefix(ref.Name, holdPrefix)), true
}

// WithoutHold returns the volume as it would be if it were not held.
func WithoutHold(volume *corev1.PersistentVolume) *corev1.PersistentVolume {
	if _, held := HeldFrom(volume); !held {
		return volume
	}
	free := *volume
	free.Spec.ClaimRef = nil
	return &free
}
