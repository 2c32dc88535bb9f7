package forecast

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// lastManifest is what kubectl apply noted last time. It removes what that had and the new one lacks.
type lastManifest struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     json.RawMessage   `json:"spec"`
}

func lastManifestOf(stored metav1.Object) (last lastManifest) {
	_ = json.Unmarshal([]byte(stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &last) // Without one, nothing is removed.
	return last
}

// applyMetadata gives a shallow copy of a stored object the labels and annotations that kubectl apply
// would leave. The tenant label stays: the labeller would put it back.
func applyMetadata(stored, written metav1.Object) {
	last := lastManifestOf(stored).Metadata
	delete(last.Labels, tenant.Label)
	stored.SetLabels(threeWay(stored.GetLabels(), last.Labels, written.GetLabels()))
	stored.SetAnnotations(threeWay(stored.GetAnnotations(), last.Annotations, written.GetAnnotations()))
}

func threeWay(stored, last, written map[string]string) map[string]string {
	kept := maps.Clone(stored)
	for key := range last {
		delete(kept, key)
	}
	return labels.Merge(kept, written)
}

// applySpec returns the spec that kubectl apply would leave. current is that of stored.
func applySpec[Spec any](written, current *Spec, stored metav1.Object) (applied Spec, _ error) {
	modified, modifiedErr := json.Marshal(written)
	live, liveErr := json.Marshal(current)
	schema, schemaErr := strategicpatch.NewPatchMetaFromStruct(applied)
	patch, patchErr := strategicpatch.CreateThreeWayMergePatch(lastManifestOf(stored).Spec, modified, live, schema, true)
	merged, mergeErr := strategicpatch.StrategicMergePatchUsingLookupPatchMeta(live, patch, schema)
	err := errors.Join(modifiedErr, liveErr, schemaErr, patchErr, mergeErr, json.Unmarshal(merged, &applied))
	return applied, err
}

// ApplyVolumeClaim returns the update that kubectl apply would send for the stored claim.
func ApplyVolumeClaim(written, stored *corev1.PersistentVolumeClaim) (_ *corev1.PersistentVolumeClaim, err error) {
	applied := *stored
	applyMetadata(&applied, written)
	applied.Spec, err = applySpec(&written.Spec, &stored.Spec, stored)
	return &applied, err
}

// applyVolume returns the volume as kubectl apply would leave it.
func applyVolume(written, stored *corev1.PersistentVolume) (_ *corev1.PersistentVolume, err error) {
	applied := *stored
	applyMetadata(&applied, written)
	applied.Spec, err = applySpec(&written.Spec, &stored.Spec, stored)
	return &applied, err
}

// ApplyDeviceRequests returns the update that kubectl apply would send for a stored ResourceClaim
// or template. Their lists are replaced whole, so the spec is the written one.
func ApplyDeviceRequests(written, stored engine.Object) engine.Object {
	applied := written.DeepCopyObject().(engine.Object)
	meta := metav1.ObjectMeta{Labels: stored.GetLabels(), Annotations: stored.GetAnnotations()}
	applyMetadata(&meta, written)
	applied.SetLabels(meta.Labels)
	applied.SetAnnotations(meta.Annotations)
	applied.SetFinalizers(stored.GetFinalizers())
	applied.SetResourceVersion(stored.GetResourceVersion())
	return applied
}

// applyStorageClass applies the little that can change. stored may be nil.
func applyStorageClass(written, stored *storagev1.StorageClass) *storagev1.StorageClass {
	if stored == nil {
		return written
	}
	applied := *stored
	applyMetadata(&applied, written)
	applied.AllowVolumeExpansion = cmp.Or(written.AllowVolumeExpansion, stored.AllowVolumeExpansion)
	return &applied
}

// applyDeviceClass takes the written spec whole. stored may be nil.
func applyDeviceClass(written, stored *resourcev1.DeviceClass) *resourcev1.DeviceClass {
	if stored == nil {
		return written
	}
	applied := *stored
	applyMetadata(&applied, written)
	applied.Spec = written.Spec
	return &applied
}

func applyTenant(written, stored *tenant.Tenant) *tenant.Tenant {
	applied := stored.WithSpec(written.Spec)
	applyMetadata(applied, written)
	return applied
}

// ApplyRules returns a Tenant, ClaimPolicy or Namespace as it is once the edit is saved. stored may be nil.
// An edited copy of the stored object is taken whole, so that a label which it lacks counts as removed.
func ApplyRules(written, stored engine.Object) engine.Object {
	if stored == nil {
		return written
	}
	applied := written.DeepCopyObject().(engine.Object)
	if t, isTenant := stored.(*tenant.Tenant); isTenant {
		applied = t.WithSpec(written.(*tenant.Tenant).Spec)
	}
	meta := metav1.ObjectMeta{Labels: written.GetLabels(), Annotations: written.GetAnnotations()}
	if written.GetUID() != stored.GetUID() {
		meta = metav1.ObjectMeta{Labels: stored.GetLabels(), Annotations: stored.GetAnnotations()}
		applyMetadata(&meta, written)
		applied.SetOwnerReferences(stored.GetOwnerReferences())
	}
	applied.SetLabels(meta.Labels)
	applied.SetAnnotations(meta.Annotations)
	return applied
}
