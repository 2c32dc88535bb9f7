package tenant

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// SeemsToHaveLostRules reports whether a rule on storage or devices was taken out on the Tenant's way
// into the cluster, as Capsule's CRD and its webhook do. That leaves an empty rule behind, or one
// that has less than kubectl noted when it applied it.
func SeemsToHaveLostRules(t *Tenant) bool {
	stored := Parse(t)
	applied, err := Decode[Tenant]([]byte(t.Annotations[corev1.LastAppliedConfigAnnotation]))
	if err != nil {
		return stored.hasHusk
	}
	readRules, otherRules := sets.New[int](), sets.New[int]()
	for _, b := range Parse(applied).Blocks {
		if b.Topic != TopicOther {
			readRules.Insert(b.Rule)
		}
	}
	for _, b := range stored.Blocks {
		if b.Topic == TopicOther {
			otherRules.Insert(b.Rule)
		}
	}
	return readRules.Intersection(otherRules).Len() > 0
}
