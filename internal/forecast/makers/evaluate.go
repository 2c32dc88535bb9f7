package makers

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"google.golang.org/protobuf/types/known/structpb"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "sigs.k8s.io/json"

	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/apis/bounds"
	"github.com/claimcheck/claimcheck/pkg/engine"
	"github.com/claimcheck/claimcheck/pkg/expression"
)

// One object may expand to this many kinds of claim and Pod, whatever their replicas, and this many bytes of them.
const (
	mostEntries = 256
	mostBytes   = 4 << 20
)

var errTooLarge = fmt.Errorf("it describes more than %d different claims and Pods, or more than %d MiB of them", mostEntries, mostBytes>>20)

// parameter matches what Argo, Tekton and their like replace when a run starts.
var parameter = regexp.MustCompile(`\{\{|\$\(`)

type referrer func(ctx context.Context, kind, name string) (engine.Object, error)

// scope is what an expression sees. It is copied to be changed, since names are evaluated later and concurrently.
type scope struct {
	ctx                       context.Context
	programs                  map[Expression]expression.Program
	object, stored, variables map[string]any
	item                      ref.Val
	replica                   int32
}

func (s scope) value(text Expression) (ref.Val, error) {
	value, _, err := s.programs[text].ContextEval(s.ctx, map[string]any{
		"object": s.object, "stored": s.stored, "variables": s.variables, "item": s.item, "replica": s.replica,
	})
	if err != nil {
		return nil, fmt.Errorf("%w, in %.200s", err, strings.Join(strings.Fields(string(text)), " "))
	}
	return value, s.ctx.Err()
}

// as returns otherwise for an expression that is left out.
func as[T ref.Val](s scope, text Expression, otherwise T) (T, error) {
	if text == "" {
		return otherwise, nil
	}
	value, err := s.value(text)
	typed, fits := value.(T)
	if err == nil && !fits {
		return otherwise, fmt.Errorf("found %s, expected %s, in %.200s", value.Type().TypeName(), otherwise.Type().TypeName(), text)
	}
	return typed, err
}

// evaluation is one object on its way through its maker.
type evaluation struct {
	*workload.Workload
	scope
	entries, bytes int
}

func (c *compiled) evaluate(ctx context.Context, object *kinds.Custom, stored engine.Object, refer referrer) (*workload.Workload, error) {
	compiled := c.compiler()
	if err := compiled.errs.ToAggregate(); err != nil {
		return nil, err
	}
	e := &evaluation{Workload: workload.New(object), scope: scope{
		ctx: ctx, programs: compiled.programs, object: withName(object), stored: map[string]any{}, variables: map[string]any{}, item: types.NullValue,
	}}
	if custom, exists := stored.(*kinds.Custom); exists {
		e.stored = custom.Object
	}
	if err := e.run(&c.Spec, refer); err != nil {
		return nil, fmt.Errorf("the claim maker %q cannot tell what %s claims: %w", c.Metadata.Name, e.Owner, err)
	}
	return e.Workload, nil
}

// withName returns the object as its operator will read it: with a name, and without nulls, which kube-apiserver drops.
func withName(object *kinds.Custom) map[string]any {
	named := object.DeepCopy()
	named.SetName(workload.NameOf(object))
	dropNulls(named.Object)
	return named.Object
}

func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, child any) bool { return child == nil })
		for _, child := range value {
			dropNulls(child)
		}
	case []any:
		for _, child := range value {
			dropNulls(child)
		}
	}
}

func (e *evaluation) run(spec *Spec, refer referrer) error {
	for _, variable := range spec.Variables {
		var err error
		if variable.Reference != nil {
			e.variables[variable.Name], err = e.follow(variable.Reference, refer)
		} else {
			e.variables[variable.Name], err = e.value(variable.Expression)
		}
		if err != nil {
			return err
		}
	}
	unforeseen, err := e.remarks(spec.Unforeseen)
	e.Unforeseen = append(e.Unforeseen, unforeseen...)
	return cmp.Or(err, e.expand(spec.Claims, func(one *instance) error { return e.addClaim(one, spec.Creator) }), e.expand(spec.Pods, e.addPods))
}

// follow returns an empty map for a reference that names nothing, or that leads nowhere.
func (e *evaluation) follow(reference *Reference, refer referrer) (map[string]any, error) {
	kind, kindErr := as(e.scope, reference.Kind, types.String(""))
	name, nameErr := as(e.scope, reference.Name, types.String(""))
	if err := cmp.Or(kindErr, nameErr); err != nil || name == "" {
		return map[string]any{}, err
	}
	found, err := refer(e.ctx, string(kind), string(name))
	if found != nil {
		return runtime.DefaultUnstructuredConverter.ToUnstructured(found)
	}
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	e.Unforeseen = append(e.Unforeseen, fmt.Sprintf("it refers to the %.63s %.253q, which does not exist or may not be read", kind, name))
	return map[string]any{}, nil
}

func (s scope) remarks(remarks []Remark) (messages []string, _ error) {
	for _, remark := range remarks {
		holds, err := as(s, remark.When, types.True)
		if err != nil {
			return nil, err
		}
		if holds {
			messages = append(messages, remark.Message)
		}
	}
	return messages, nil
}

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
	claim.Remade = strings.Contains(claim.Object.GetName(), workload.Drawn)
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
