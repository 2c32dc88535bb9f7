package makers

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/expression"
)

// costLimit is for one expression, in CEL's units.
const costLimit = 200_000

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return expression.Environment(
		cel.Variable("object", cel.DynType), cel.Variable("stored", cel.DynType), cel.Variable("variables", cel.DynType),
		cel.Variable("item", cel.DynType), cel.Variable("replica", cel.IntType),
	)
})

// compiler gathers the programs of a Spec, and what is wrong with it.
type compiler struct {
	programs map[Expression]expression.Program
	errs     field.ErrorList
}

func compile(spec *Spec) *compiler {
	c, path := &compiler{programs: map[Expression]expression.Program{}}, field.NewPath("spec")
	c.checkKinds(spec, path)
	c.require(len(spec.Claims)+len(spec.Pods)+len(spec.Unforeseen) > 0, path.Child("claims"), "claims, pods or unforeseen")
	c.require(len(spec.Claims) == 0 || spec.Creator != "", path.Child("creator"), "the user that creates the claims")
	for i, variable := range spec.Variables {
		at := path.Child("variables").Index(i)
		c.require(variable.Name != "" && (variable.Expression == "") != (variable.Reference == nil), at, "a name, and either an expression or a reference")
		c.add(variable.Expression, cel.DynType, at.Child("expression"))
		if reference := variable.Reference; reference != nil {
			c.require(reference.Kind != "" && reference.Name != "", at.Child("reference"), "a kind and a name")
			c.add(reference.Kind, cel.StringType, at.Child("reference", "kind"))
			c.add(reference.Name, cel.StringType, at.Child("reference", "name"))
		}
	}
	for i := range spec.Claims {
		c.addEntry(&spec.Claims[i], reflect.TypeFor[corev1.PersistentVolumeClaimTemplate](), path.Child("claims").Index(i))
	}
	for i := range spec.Pods {
		c.addEntry(&spec.Pods[i], reflect.TypeFor[corev1.PodTemplateSpec](), path.Child("pods").Index(i))
	}
	c.addRemarks(spec.Unforeseen, path.Child("unforeseen"))
	return c
}

func (c *compiler) require(holds bool, path *field.Path, what string) {
	if !holds {
		c.errs = append(c.errs, field.Required(path, what))
	}
}

func (c *compiler) checkKinds(spec *Spec, path *field.Path) {
	c.require(len(spec.Kinds) > 0, path.Child("kinds"), "at least one")
	for i, kind := range spec.Kinds {
		at := path.Child("kinds").Index(i)
		c.require(kinds.IsCustomGroup(kind.Group) && len(validation.IsDNS1123Subdomain(kind.Group)) == 0, at.Child("group"), "the API group of a custom resource")
		isNamed := kind.Kind != "" && len(validation.IsDNS1123Label(kind.Resource)) == 0 && len(kind.Versions) > 0
		c.require(isNamed, at, "a kind, its resource in lower case, and its versions")
	}
}

func (c *compiler) addEntry(entry *Entry, template reflect.Type, path *field.Path) {
	c.require(entry.Name != "", path.Child("name"), "an expression that gives the name")
	c.require(len(entry.Fields) > 0, path.Child("fields"), "at least one")
	c.add(entry.ForEach, cel.ListType(cel.DynType), path.Child("forEach"))
	c.add(entry.When, cel.BoolType, path.Child("when"))
	c.add(entry.Name, cel.StringType, path.Child("name"))
	c.add(entry.Replicas, cel.IntType, path.Child("replicas"))
	c.add(entry.Resized, cel.BoolType, path.Child("resized"))
	c.add(entry.Partial, cel.BoolType, path.Child("partial"))
	c.addRemarks(entry.Notes, path.Child("notes"))
	for _, key := range slices.Sorted(maps.Keys(entry.Fields)) {
		c.require(entry.Fields[key] != "", path.Child("fields").Key(key), "an expression")
		c.add(entry.Fields[key], cel.DynType, path.Child("fields").Key(key))
		if !hasField(template, key) {
			c.errs = append(c.errs, field.Invalid(path.Child("fields"), key, "a "+template.Name()+" has no such field"))
		}
	}
}

// hasField keeps a misspelt path from being forecast as a field that is absent.
func hasField(template reflect.Type, path string) bool {
	fields := map[string]any{}
	_ = unstructured.SetNestedField(fields, nil, strings.Split(path, ".")...) // Nothing is in the way.
	return runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(fields, reflect.New(template).Interface(), true) == nil
}

func (c *compiler) addRemarks(remarks []Remark, path *field.Path) {
	for i, remark := range remarks {
		c.require(remark.Message != "", path.Index(i).Child("message"), "what to tell the user")
		c.add(remark.When, cel.BoolType, path.Index(i).Child("when"))
	}
}

func (c *compiler) add(text Expression, result *cel.Type, path *field.Path) {
	if text == "" {
		return
	}
	env, err := environment()
	if err == nil {
		c.programs[text], err = expression.Compile(env, string(text), result, costLimit)
	}
	if err != nil {
		c.errs = append(c.errs, field.Invalid(path, field.OmitValueType{}, err.Error()))
	}
}
