package engine

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"sync"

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

const (
	// maxRendered bounds what all templates of one Tenant produce, for one namespace.
	maxRendered = 4 << 20
	// fieldSize is about what a field of a compiled block takes, beside its text.
	fieldSize = 128
	// templateSize charges a template for its time too, so that empty results are not free.
	templateSize = 512
)

var errRendered = fmt.Errorf("the Tenant's templates produce more than %d MiB in all", maxRendered>>20)

// renderer renders the templates of one Tenant, for one namespace or for none.
type renderer struct {
	tenant, namespace func() templateValue
	// spent is the size of the fields so far, in estimated bytes.
	spent int
}

func newRenderer(t *tenant.Tenant, namespace *corev1.Namespace) *renderer {
	return &renderer{
		tenant: sync.OnceValue(func() templateValue { return tenantValue(t) }),
		namespace: sync.OnceValue(func() templateValue {
			if namespace == nil {
				return templateValue{}
			}
			return newTemplateValue(namespace, "v1", "Namespace")
		}),
	}
}

func (r *renderer) field(f tenant.Field) (string, error) {
	if !isTemplate(f.Value) {
		r.spent += fieldSize
		return f.Value, nil
	}
	if r.spent > maxRendered {
		return "", errRendered
	}
	r.spent += templateSize
	t, namespace := r.tenant(), r.namespace()
	if err := errors.Join(t.err, namespace.err); err != nil {
		return "", err
	}
	text, err := sandbox.Render(f.Value, map[string]any{tenantKey: t.asWritten, namespaceKey: namespace.asWritten})
	r.spent += len(text)
	if err != nil || !f.IsCode {
		return text, err
	}
	// No list of accessors could cover every way to reach an annotation. But if the text stays
	// the same with the dangerous ones replaced, none of them has shaped it.
	safe, err := sandbox.Render(f.Value, map[string]any{tenantKey: t.defused, namespaceKey: namespace.defused})
	if err != nil || safe != text {
		return "", errAnnotationInCode
	}
	return text, nil
}

// templateValue is an object as templates see it, and the same with only inert annotations.
type templateValue struct {
	asWritten, defused map[string]any
	err                error
}

func tenantValue(t *tenant.Tenant) templateValue {
	return newTemplateValue(t, tenant.SchemeGroupVersion.String(), tenant.Kind)
}

func newTemplateValue(object Object, apiVersion, kind string) templateValue {
	asWritten, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return templateValue{err: err}
	}
	asWritten["apiVersion"], asWritten["kind"] = apiVersion, kind
	metadata := asWritten["metadata"].(map[string]any)
	delete(metadata, "managedFields")
	// With these, `index … | default` also works on an object that has none.
	for _, key := range []string{"labels", "annotations"} {
		if metadata[key] == nil {
			metadata[key] = map[string]any{}
		}
	}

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
