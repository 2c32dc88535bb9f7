package memory

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Assumptions returns the namespace, volume and classes that can bear on a review of the claim.
func (o *Objects) Assumptions(object engine.Object) *reviewv1.Assumptions {
	assume := &reviewv1.Assumptions{}
	if namespace := o.Namespaces[object.GetNamespace()]; namespace != nil {
		assume.NamespaceLabels, assume.NamespaceAnnotations = namespace.Labels, namespace.Annotations
	}
	if claim, ok := object.(*corev1.PersistentVolumeClaim); ok {
		assume.Volume = o.Volumes[claim.Spec.VolumeName]
		named, has := engine.StorageClassOf(claim)
		for _, name := range wanted(o.StorageClasses, []string{named}, !has) {
			assume.StorageClasses = append(assume.StorageClasses, *o.StorageClasses[name])
		}
		return assume
	}
	var named []string
	for reference := range engine.References(object) {
		named = append(named, *reference.Class)
	}
	for _, name := range wanted(o.DeviceClasses, named, slices.Contains(named, "")) {
		assume.DeviceClasses = append(assume.DeviceClasses, *o.DeviceClasses[name])
	}
	return assume
}

// wanted returns those of the names that exist, or all if a default may pick any class.
func wanted[T any](classes map[string]*T, names []string, defaulted bool) []string {
	if defaulted {
		return slices.Sorted(maps.Keys(classes))
	}
	return slices.DeleteFunc(names, func(name string) bool { return classes[name] == nil })
}
