package makers

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// tellingWords are in the keys by which operators and charts are asked for storage or devices.
var tellingWords = []string{
	"storageclass", "claimtemplate", "pvctemplate", "claimspec", "accessmode", "persistence", "volumesize", "storagesize", "disksize",
	"deviceclass", "resourceclaims", "/gpu",
}

// tellingText finds them in values that are YAML themselves, as those for a chart are.
var tellingText = regexp.MustCompile(`(?im)^[\s-]*\w*(` + strings.Join(tellingWords, "|") + `)\w*:`)

// Mentions are lower-case texts of which any object that asks for storage or devices has one.
var Mentions = append([]string{`"storage"`, `"ephemeral"`, `"limits"`}, tellingWords...)

// search goes through an object of a kind that no maker has.
type search struct {
	*workload.Workload
	name string
	// asking is the first field outside Pod templates that seems to ask for something.
	asking *field.Path
}

// searchStranger finds the Pod templates of the object, and names whatever else looks like a claim.
func searchStranger(object *kinds.Custom) *workload.Workload {
	s := &search{Workload: workload.New(object), name: workload.NameOf(object)}
	for _, key := range slices.Sorted(maps.Keys(object.Object)) {
		if key != "metadata" && key != "status" {
			s.visit(object.Object[key], field.NewPath(key), 1)
		}
	}
	if s.asking != nil {
		s.Unforeseen = append(s.Unforeseen, fmt.Sprintf("%.253s seems to ask for storage or devices, and no claim maker knows this kind and version", s.asking))
	}
	return s.Workload
}

// visit takes the product of the replica counts that stand above the value.
func (s *search) visit(value any, path *field.Path, count int32) {
	switch value := value.(type) {
	case string:
		if s.asking == nil && strings.Contains(value, "\n") && tellingText.MatchString(value) {
			s.asking = path
		}
	case []any:
		for i, item := range value {
			s.visit(item, path.Index(i), count)
		}
	case map[string]any:
		if len(objectsIn(value["containers"])) > 0 && len(s.Pods) < mostEntries {
			s.addPods(value, path, count)
			// Some operators put claim templates beside the containers.
			value = maps.Clone(value)
			for key := range claimingPart(nil) {
				delete(value, key)
			}
		}
		count = timesReplicas(count, value)
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if s.asking == nil && asksForSomething(key, value[key]) {
				s.asking = path.Child(key)
			}
			s.visit(value[key], path.Child(key), count)
		}
	}
}

func timesReplicas(count int32, fields map[string]any) int32 {
	for _, key := range []string{"replicas", "parallelism"} {
		if replicas, isSet := fields[key].(int64); isSet {
			count = workload.AtMostInt32(int64(count) * int64(workload.AtMostInt32(replicas)))
		}
	}
	return count
}

func asksForSomething(key string, value any) bool {
	key = strings.ToLower(key)
	if key != "storage" {
		return value != nil && slices.ContainsFunc(tellingWords, func(word string) bool { return strings.Contains(key, word) })
	}
	// The word alone also stands for buckets and databases, so it takes a size.
	size, _ := value.(string)
	fields, _ := value.(map[string]any)
	return size != "" && size[0] >= '0' && size[0] <= '9' || fields["size"] != nil || fields["capacity"] != nil
}

func (s *search) addPods(written map[string]any, path *field.Path, count int32) {
	encoded, err := json.Marshal(claimingPart(written))
	var spec corev1.PodSpec
	decoded := false
	if err == nil {
		decoded, err = decodeTemplate(s.Workload, encoded, &spec)
	}
	if err != nil {
		s.Unforeseen = append(s.Unforeseen, fmt.Sprintf("%.253s cannot be read as the spec of a Pod: %v", path, err))
	}
	if decoded {
		s.Pods = append(s.Pods, workload.Pods{
			Spec: &spec, Count: timesReplicas(count, written), Name: func(int32) string { return engine.GeneratedName(s.name + "-") },
			Notes: []string{fmt.Sprintf("no claim maker knows this kind, so the Pods of %.253s are counted by the fields named replicas and parallelism above it", path)},
		})
	}
}
