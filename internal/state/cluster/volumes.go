package cluster

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// VolumeSketch is the little that is kept of each volume: enough to see that its label may be wrong.
type VolumeSketch struct {
	Name, ClaimNamespace string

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
	if ref := volume.Spec.ClaimRef; ref != nil {
		sketch.ClaimNamespace, sketch.claimName, sketch.claimUID = ref.Namespace, ref.Name, ref.UID
	}
	return sketch
}

// Volume returns a volume with only the sketched fields.
func (v *VolumeSketch) Volume() *corev1.PersistentVolume {
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: v.Name}}
	if v.labelled {
		volume.Labels = map[string]string{tenant.Label: v.label}
	}
	if v.ClaimNamespace != "" {
		volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: v.ClaimNamespace, Name: v.claimName, UID: v.claimUID}
	}
	return volume
}

// VolumeIndex holds a sketch of every volume.
type VolumeIndex struct{ mirror *mirror[VolumeSketch] }

// Get returns nil for an unknown volume.
func (i VolumeIndex) Get(name string) *VolumeSketch { return i.mirror.cached(name) }

// All returns every sketch.
func (i VolumeIndex) All() []*VolumeSketch { return i.mirror.snapshot() }

// IndexVolumes must be called before Run. volumeChanged hears of each volume whose sketch changes,
// and tenancyChanged of anything that may give a namespace another Tenant. Neither may block.
func (s *State) IndexVolumes(volumeChanged func(name string), tenancyChanged func()) VolumeIndex {
	volumes := newMirror(s.volumes, func(o object) *VolumeSketch { return new(Sketch(o.(*corev1.PersistentVolume))) })
	volumes.changed = func(name string, old, current *VolumeSketch) {
		if old == nil || current == nil || *old != *current {
			volumeChanged(name)
		}
	}
	s.namespaces.changed = func(_ string, old, current *corev1.Namespace) {
		if old == nil || current == nil || !reflect.DeepEqual(old.Labels, current.Labels) || !reflect.DeepEqual(old.OwnerReferences, current.OwnerReferences) {
			tenancyChanged()
		}
	}
	s.policies.changed = func(_ string, old, current *engine.Policy) {
		if old == nil || current == nil {
			tenancyChanged()
		}
	}
	s.caches = append(s.caches, volumes)
	return VolumeIndex{volumes}
}
