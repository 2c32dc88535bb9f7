package engine

import (
	"errors"
	"regexp"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/claimcheck/claimcheck/internal/sandbox"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// inertText cannot end a string or a group in CEL or in a regular expression.
var inertText = regexp.MustCompile(`^[A-Za-z0-9_./-]*$`)

var errAnnotationInCode = errors.New("the template reads an annotation with characters other than letters, digits and -_./")

func isTemplate(value string) bool { return strings.Contains(value, "{{") }

func hasTemplates(b *tenant.Block) bool {
	found := false
	b.Rewrite(func(f tenant.Field) (string, error) {
		found = found || isTemplate(f.Value)
		return f.Value, nil
	})
	return found
}

// newRenderer returns a function that renders one field for the namespace.
func newRenderer(t *tenant.Tenant, namespace *corev1.Namespace) func(tenant.Field) (string, error) {
	asWritten := templateData(*t, *namespace, func(value string) string { return value })
	defused := templateData(*t, *namespace, func(value string) string {
		if inertText.MatchString(value) {
			return value
		}
		return "defused"
	})
	return func(f tenant.Field) (string, error) {
		if !isTemplate(f.Value) {
			return f.Value, nil
		}
		text, err := asWritten(f.Value)
		if err != nil || !f.IsCode {
			return text, err
		}
		// No list of accessors could cover every way to reach an annotation. But if the text stays
		// the same with the dangerous ones replaced, none of them has shaped it.
		if safe, err := defused(f.Value); err != nil || safe != text {
			return "", errAnnotationInCode
		}
		return text, nil
	}
}

// templateData returns a function that renders over the two objects, with annotations filtered.
func templateData(t tenant.Tenant, namespace corev1.Namespace, filter func(string) string) func(string) (string, error) {
	data := sync.OnceValues(func() (map[string]any, error) {
		t.APIVersion, t.Kind = tenant.SchemeGroupVersion.String(), tenant.Kind
		namespace.APIVersion, namespace.Kind = "v1", "Namespace"
		for _, meta := range []*metav1.ObjectMeta{&t.ObjectMeta, &namespace.ObjectMeta} {
			filtered := make(map[string]string, len(meta.Annotations))
			for key, value := range meta.Annotations {
				filtered[key] = filter(value)
			}
			meta.Annotations, meta.ManagedFields = filtered, nil
		}
		return runtime.DefaultUnstructuredConverter.ToUnstructured(&struct {
			Tenant    *tenant.Tenant    `json:"tenant"`
			Namespace *corev1.Namespace `json:"namespace"`
		}{&t, &namespace})
	})
	return func(text string) (string, error) {
		values, err := data()
		if err != nil {
			return "", err
		}
		return sandbox.Render(text, values)
	}
}
