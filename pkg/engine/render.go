package engine

import (
	"errors"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine/internal/sandbox"
)

// The keys of a template's data.
const (
	tenantKey    = "tenant"
	namespaceKey = "namespace"
)

// inertText cannot end a string or a group in CEL or in a regular expression.
var inertText = regexp.MustCompile(`^[A-Za-z0-9_./-]*$`)

var errAnnotationInCode = errors.New("the template reads an annotation with characters other than letters, digits and -_./")

func isTemplate(value string) bool { return strings.Contains(value, "{{") }

func mayReadNamespace(value string) bool {
	return isTemplate(value) && !sandbox.ReadsOnly(value, tenantKey)
}

func anyValue(b *tenant.Block, matches func(string) bool) bool {
	found := false
	b.Rewrite(func(f tenant.Field) (string, error) {
		found = found || matches(f.Value)
		return f.Value, nil
	})
	return found
}

type renderingKey struct {
	policy    policyID
	namespace string
}

type rendering struct {
	namespace *corev1.Namespace
	blocks    []*block
}

// blocks returns the Tenant's blocks with their templates rendered for the namespace.
func (v *evaluation) blocks() []*block {
	compiled := v.policy.rules()
	if compiled.id == nil {
		return compiled.blocks
	}
	key := renderingKey{compiled.id, v.namespace.Name}
	// A State never changes an object in place, so for a cached namespace this compares two pointers.
	if cached, ok := v.caches.renderings.Get(key); ok && reflect.DeepEqual(cached.namespace, v.namespace) {
		return cached.blocks
	}
	// A Tenant's status may list every namespace, so it is not converted again for each.
	converted := buildOnce(v.caches.tenantValues, compiled.id, func(policyID) templateValue { return tenantValue(v.policy.Tenant) })
	blocks, render := slices.Clone(compiled.blocks), newRenderer(converted, namespaceValue(v.namespace))
	for i, b := range blocks {
		if b.template != nil && b.selects(v.namespace) {
			blocks[i] = compileBlock(b.template.Rewrite(render)).lean()
		}
	}
	v.caches.renderings.Add(key, rendering{v.namespace, blocks})
	return blocks
}

// renderer renders one field.
type renderer = func(tenant.Field) (string, error)

func newRenderer(t, namespace templateValue) renderer {
	return func(f tenant.Field) (string, error) {
		if !isTemplate(f.Value) {
			return f.Value, nil
		}
		if err := errors.Join(t.err, namespace.err); err != nil {
			return "", err
		}
		text, err := sandbox.Render(f.Value, map[string]any{tenantKey: t.asWritten, namespaceKey: namespace.asWritten})
		if err != nil || !f.IsCode {
			return text, err
		}
		// No list of accessors could cover every way to reach an annotation. But if the text stays
		// the same with the dangerous ones replaced, none of them has shaped it.
		if safe, err := sandbox.Render(f.Value, map[string]any{tenantKey: t.defused, namespaceKey: namespace.defused}); err != nil || safe != text {
			return "", errAnnotationInCode
		}
		return text, nil
	}
}

// templateValue is an object as templates see it, and the same with only inert annotations.
type templateValue struct {
	asWritten, defused map[string]any
	err                error
}

func tenantValue(t *tenant.Tenant) templateValue {
	return newTemplateValue(t, tenant.SchemeGroupVersion.String(), tenant.Kind)
}

func namespaceValue(namespace *corev1.Namespace) templateValue {
	return newTemplateValue(namespace, "v1", "Namespace")
}

func newTemplateValue(object Object, apiVersion, kind string) templateValue {
	asWritten, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return templateValue{err: err}
	}
	asWritten["apiVersion"], asWritten["kind"] = apiVersion, kind
	metadata := asWritten["metadata"].(map[string]any)
	delete(metadata, "managedFields")

	defused, defusedMetadata := maps.Clone(asWritten), maps.Clone(metadata)
	if annotations, ok := metadata["annotations"].(map[string]any); ok {
		inert := maps.Clone(annotations)
		for key, value := range object.GetAnnotations() {
			if !inertText.MatchString(value) {
				inert[key] = "defused"
			}
		}
		defusedMetadata["annotations"] = inert
	}
	defused["metadata"] = defusedMetadata
	return templateValue{asWritten: asWritten, defused: defused}
}
