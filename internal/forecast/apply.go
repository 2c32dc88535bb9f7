package forecast

import (
	"encoding/json"
	"errors"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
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

// ApplyMetadata gives a shallow copy of a stored object the labels and annotations that kubectl apply
// would leave. The tenant label stays: the labeller would put it back.
func ApplyMetadata(stored, written metav1.Object) {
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

// applyVolume merges the spec too, all of which a condition can see.
func applyVolume(written, stored *corev1.PersistentVolume) (*corev1.PersistentVolume, error) {
	applied := *stored
	applied.Spec = corev1.PersistentVolumeSpec{}
	ApplyMetadata(&applied, written)

	modified, modifiedErr := json.Marshal(written.Spec)
	current, currentErr := json.Marshal(stored.Spec)
	schema, schemaErr := strategicpatch.NewPatchMetaFromStruct(applied.Spec)
	patch, patchErr := strategicpatch.CreateThreeWayMergePatch(lastManifestOf(stored).Spec, modified, current, schema, true)
	merged, mergeErr := strategicpatch.StrategicMergePatchUsingLookupPatchMeta(current, patch, schema)
	return &applied, errors.Join(modifiedErr, currentErr, schemaErr, patchErr, mergeErr, json.Unmarshal(merged, &applied.Spec))
}

func applyTenant(written, stored *tenant.Tenant) *tenant.Tenant {
	applied := stored.WithSpec(written.Spec)
	ApplyMetadata(applied, written)
	return applied
}
