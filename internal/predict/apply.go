package predict

import (
	"encoding/json"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// ApplyMetadata gives a shallow copy of a stored object the labels and annotations that kubectl apply
// would leave: the manifest's, and those of its own that the last manifest did not set.
func ApplyMetadata(stored, written metav1.Object) {
	var last metav1.PartialObjectMetadata
	_ = json.Unmarshal([]byte(stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &last) // Without one, nothing is removed.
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
