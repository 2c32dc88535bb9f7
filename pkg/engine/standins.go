package engine

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apiserver/pkg/storage/names"
)

// Drawn stands for the part of a name that Kubernetes draws when the object is created.
const Drawn = "xxxxx"

// asValidated stands in for what Kubernetes gives a new object between the two webhooks.
func asValidated(request *Request, object Object) Object {
	if !request.Predicted || !request.creates() {
		return object
	}
	filled := object.DeepCopyObject().(Object)
	filled.SetName(NameOf(object))
	filled.SetUID(uuid.NewUUID())
	filled.SetCreationTimestamp(metav1.Now())
	return filled
}

// NameOf returns the object's name, or else the GeneratedName of its generateName, if it has one.
func NameOf(object metav1.Object) string {
	if object.GetName() == "" && object.GetGenerateName() != "" {
		return GeneratedName(object.GetGenerateName())
	}
	return object.GetName()
}

// GeneratedName is a name of the shape that Kubernetes draws for a generateName.
func GeneratedName(prefix string) string {
	return prefix[:min(len(prefix), names.MaxGeneratedNameLength)] + Drawn
}
