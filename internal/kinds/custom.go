package kinds

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Custom is an object of a kind that claimcheck has no Go type for.
type Custom struct {
	unstructured.Unstructured
	kind *Kind
}

// NewCustom describes a custom kind of workload. Its objects know this Kind, but Named and WithRole do not.
func NewCustom(name, resource string, apiVersions []string, scope Scope) *Kind {
	kind := &Kind{Name: name, Resource: resource, APIVersions: apiVersions, Scope: scope, Role: Workload}
	kind.New = func() engine.Object { return &Custom{kind: kind} }
	return kind
}

// DeepCopyObject implements runtime.Object.
func (c *Custom) DeepCopyObject() runtime.Object { return &Custom{*c.DeepCopy(), c.kind} }

// IsCustomGroup reports whether the API group is not one of Kubernetes' own.
func IsCustomGroup(group string) bool {
	return strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io")
}
