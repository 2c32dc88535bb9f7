package engine

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
)

// asValidated stands in for what Kubernetes gives a new object between the two webhooks.
func asValidated[T Object](request *Request, object T) T {
	if !request.Predicted || !request.creates() {
		return object
	}
	filled := object.DeepCopyObject().(T)
	if filled.GetName() == "" && filled.GetGenerateName() != "" {
		filled.SetName(GeneratedName(object.GetGenerateName()))
	}
	filled.SetUID(uuid.NewUUID())
	filled.SetCreationTimestamp(metav1.Now())
	return filled
}

// GeneratedName is a name of the shape that Kubernetes draws for a generateName.
func GeneratedName(prefix string) string {
	const maxPrefix = 58
	return prefix[:min(len(prefix), maxPrefix)] + "xxxxx"
}
