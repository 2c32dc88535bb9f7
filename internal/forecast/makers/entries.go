package makers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"google.golang.org/protobuf/types/known/structpb"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"

	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/pkg/apis/bounds"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// instance is an Entry for one item.
type instance struct {
	*Entry
	scope
	replicas int32
	nameOf   func(replica int32) string
	notes    []string
	fields   map[string]any
}

func (e *evaluation) expand(entries []Entry, add func(*instance) error) error {
	once := types.NewRefValList(types.DefaultTypeAdapter, []ref.Val{types.NullValue})
	for i := range entries {
		items, err := as[traits.Lister](e.scope, entries[i].ForEach, once)
		if err != nil {
			return err
		}
		for next := items.Iterator(); next.HasNext() == types.True; {
			one := &instance{Entry: &entries[i], scope: e.scope}
			one.item = next.Next()
			holds, err := as(one.scope, one.When, types.True)
			if err == nil && bool(holds) {
				err = cmp.Or(e.count(), one.fill())
			}
			if err == nil && bool(holds) {
				err = add(one)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *evaluation) count() error {
	e.entries++
	if e.entries > mostEntries {
		return errTooLarge
	}
	return nil
}

func (one *instance) fill() error {
	replicas, replicasErr := as(one.scope, one.Replicas, types.IntOne)
	first, nameErr := as(one.scope, one.Name, types.String(""))
	notes, notesErr := one.remarks(one.Notes)
	one.replicas, one.notes, one.fields = workload.AtMostInt32(int64(replicas)), notes, map[string]any{}
	one.nameOf = func(replica int32) string {
		s := one.scope
		s.replica = replica
		name, err := as(s, one.Name, first)
		if err != nil {
			return engine.GeneratedName(string(first) + "-")
		}
		return string(name)
	}
	err := cmp.Or(replicasErr, nameErr, notesErr)
	// Each claim of a Pod holds a copy of its name.
	if len(first) > content.DNS1123SubdomainMaxLength {
		return fmt.Errorf("the name that starts with %.63q is longer than any can be", first)
	}
	for _, path := range slices.Sorted(maps.Keys(one.Fields)) {
		err = cmp.Or(err, one.set(path))
	}
	return err
}

// set leaves the field as it is if its expression gives no value.
func (one *instance) set(path string) error {
	value, err := one.value(one.Fields[path])
	if optional, isOptional := value.(*types.Optional); isOptional {
		if !optional.HasValue() {
			return nil
		}
		value = optional.GetValue()
	}
	if err != nil {
		return err
	}
	converted, err := value.ConvertToNative(reflect.TypeFor[*structpb.Value]())
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return unstructured.SetNestedField(one.fields, converted.(*structpb.Value).AsInterface(), strings.Split(path, ".")...)
}

// decode fills a template from the fields. It is false if the fields that matter have parameters.
func (e *evaluation) decode(fields map[string]any, into any) (decoded bool, _ error) {
	encoded, err := json.Marshal(fields)
	e.bytes += len(encoded)
	if err != nil || e.bytes > mostBytes {
		return false, cmp.Or(err, errTooLarge)
	}
	return decodeTemplate(e.Workload, encoded, into)
}

func decodeTemplate(w *workload.Workload, encoded []byte, into any) (decoded bool, _ error) {
	if parameter.Match(encoded) {
		w.Unforeseen = append(w.Unforeseen, "what it claims depends on parameters")
		return false, nil
	}
	if err := bounds.CheckQuantities(encoded, func() any { return reflect.New(reflect.TypeOf(into).Elem()).Interface() }); err != nil {
		return false, err
	}
	err := kjson.UnmarshalCaseSensitivePreserveInts(encoded, into)
	return err == nil, err
}

func (e *evaluation) addClaim(one *instance, creator string) error {
	resized, resizedErr := as(one.scope, one.Resized, types.False)
	partial, partialErr := as(one.scope, one.Partial, types.False)
	var template corev1.PersistentVolumeClaimTemplate
	decoded, err := e.decode(withoutParameters(one.fields), &template)
	if err := cmp.Or(resizedErr, partialErr, err); err != nil || !decoded {
		return err
	}
	claim := e.VolumeClaim(&template.ObjectMeta, &template.Spec, creator, one.replicas, one.nameOf)
	claim.Remade = strings.Contains(claim.Object.GetName(), engine.Drawn)
	claim.Resized, claim.Partial, claim.Notes = bool(resized), bool(partial), one.notes
	e.Own = append(e.Own, claim)
	return nil
}

// withoutParameters keeps a parameter in a label or an annotation from hiding the whole claim.
func withoutParameters(template map[string]any) map[string]any {
	metadata, _ := template["metadata"].(map[string]any)
	kept := map[string]any{}
	for _, key := range []string{"labels", "annotations"} {
		values, _ := metadata[key].(map[string]any)
		maps.DeleteFunc(values, func(name string, value any) bool {
			return name != corev1.BetaStorageClassAnnotation && parameter.MatchString(fmt.Sprint(value))
		})
		kept[key] = values
	}
	return map[string]any{"metadata": kept, "spec": template["spec"]}
}

func (e *evaluation) addPods(one *instance) error {
	written, _ := one.fields["spec"].(map[string]any)
	var spec corev1.PodSpec
	decoded, err := e.decode(claimingPart(written), &spec)
	if !decoded {
		return err
	}
	e.Pods = append(e.Pods, workload.Pods{Spec: &spec, Count: one.replicas, Name: one.nameOf, Notes: one.notes})
	for _, volume := range spec.Volumes {
		if volume.Ephemeral != nil {
			err = cmp.Or(err, e.count())
		}
	}
	return err
}
