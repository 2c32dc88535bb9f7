package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	binder "k8s.io/component-helpers/storage/volume"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// VolumeSketch is the little that is kept of each volume: enough to see that its label may be wrong.
type VolumeSketch struct {
	Name, ClaimNamespace string
	// Free is the whole volume, if it has no claimRef or is only held.
	Free *corev1.PersistentVolume

	claimName string
	claimUID  types.UID
	label     string
	labelled  bool
	phase     corev1.PersistentVolumePhase
}

// Sketch returns the sketch of a volume.
func Sketch(volume *corev1.PersistentVolume) VolumeSketch {
	sketch := VolumeSketch{Name: volume.Name, phase: volume.Status.Phase}
	sketch.label, sketch.labelled = volume.Labels[tenant.Label]
	if ref := engine.WithoutHold(volume).Spec.ClaimRef; ref != nil {
		sketch.ClaimNamespace, sketch.claimName, sketch.claimUID = ref.Namespace, ref.Name, ref.UID
	} else {
		sketch.Free = volume
	}
	return sketch
}

// Volume returns a volume with at least the sketched fields.
func (v *VolumeSketch) Volume() *corev1.PersistentVolume {
	if v.Free != nil {
		return v.Free
	}
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: v.Name}, Status: corev1.PersistentVolumeStatus{Phase: v.phase}}
	if v.labelled {
		volume.Labels = map[string]string{tenant.Label: v.label}
	}
	volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: v.ClaimNamespace, Name: v.claimName, UID: v.claimUID}
	return volume
}

// Volumes returns the cache of every volume's sketch, and has it always run. The first call must come before Run.
func (s *State) Volumes() *Mirror[VolumeSketch] {
	if !slices.Contains(s.caches, Cache(s.volumes)) {
		s.caches = append(s.caches, s.volumes)
	}
	return s.volumes
}

func keepSketch(object engine.Object, cached *VolumeSketch) *VolumeSketch {
	object.GetObjectKind().SetGroupVersionKind(kinds.PersistentVolume.Best())
	// A new list brings a new copy of every free volume, and nobody need hear of those.
	if cached != nil && cached.Free != nil && cached.Free.ResourceVersion == object.GetResourceVersion() {
		return cached
	}
	sketch := Sketch(object.(*corev1.PersistentVolume))
	if cached != nil && *cached == sketch {
		return cached
	}
	return &sketch
}

// PendingClaims returns the cache of the claims that wait for a volume. The first call must come before Run.
func (s *State) PendingClaims() *Mirror[corev1.PersistentVolumeClaim] {
	if s.pendingClaims == nil {
		s.pendingClaims = addMirror(s, kinds.PersistentVolumeClaim, keepPendingClaim)
	}
	return s.pendingClaims
}

// keepPendingClaim keeps all that the binder and conditions read, unless that is absurdly large:
// a tenant could fill the cache with it. Of such metadata it keeps what the binder needs.
func keepPendingClaim(object engine.Object, _ *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	const largestPart = 8 << 10
	claim := object.(*corev1.PersistentVolumeClaim)
	if claim.Status.Phase != corev1.ClaimPending || claim.DeletionTimestamp != nil || claim.Spec.Size() > largestPart {
		return nil
	}
	kept := &corev1.PersistentVolumeClaim{ObjectMeta: claim.ObjectMeta, Spec: claim.Spec}
	if kept.ObjectMeta.Size() <= largestPart {
		return kept
	}
	kept.ObjectMeta = metav1.ObjectMeta{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	for _, key := range []string{corev1.BetaStorageClassAnnotation, binder.AnnSelectedNode, binder.AnnStorageProvisioner} {
		if value, ok := claim.Annotations[key]; ok && len(value) <= content.DNS1123SubdomainMaxLength {
			metav1.SetMetaDataAnnotation(&kept.ObjectMeta, key, value)
		}
	}
	if size := (&metav1.ObjectMeta{Labels: claim.Labels}).Size(); size <= largestPart {
		kept.Labels = claim.Labels
	}
	return kept
}
