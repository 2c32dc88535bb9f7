package makers

import (
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// claimingPart returns the part of a Pod's spec that makes or names claims. The rest is often
// incomplete, or full of parameters, until the operator has worked on it.
func claimingPart(spec map[string]any) map[string]any {
	part := map[string]any{"resourceClaims": spec["resourceClaims"]}
	var volumes []any
	for _, volume := range objectsIn(spec["volumes"]) {
		source, _ := volume["persistentVolumeClaim"].(map[string]any)
		if name, isNamed := source["claimName"].(string); volume["ephemeral"] != nil || isNamed && !parameter.MatchString(name) {
			volumes = append(volumes, volume)
		}
	}
	part["volumes"] = volumes
	for _, key := range []string{"containers", "initContainers"} {
		var containers []any
		for _, container := range objectsIn(spec[key]) {
			limits, _, _ := unstructured.NestedMap(container, "resources", "limits") // What is no map has no limits.
			maps.DeleteFunc(limits, func(name string, _ any) bool { return !strings.Contains(name, "/") })
			containers = append(containers, map[string]any{"restartPolicy": container["restartPolicy"], "resources": map[string]any{"limits": limits}})
		}
		part[key] = containers
	}
	return part
}

// objectsIn returns the maps of a list, and nothing for any other value.
func objectsIn(value any) (objects []map[string]any) {
	list, _ := value.([]any)
	for _, item := range list {
		if object, isObject := item.(map[string]any); isObject {
			objects = append(objects, object)
		}
	}
	return objects
}
