package webhook

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

var reviewType = metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"}

// kind is what one path admits.
type kind struct {
	resource, name string
	apiVersions    []string
	namespaced     bool
}

// attributes are the fields of an AdmissionRequest that are read, apart from its objects.
type attributes struct {
	UID         types.UID                 `json:"uid"`
	Kind        metav1.GroupVersionKind   `json:"kind"`
	SubResource string                    `json:"subResource"`
	Namespace   string                    `json:"namespace"`
	Operation   admissionv1.Operation     `json:"operation"`
	UserInfo    authenticationv1.UserInfo `json:"userInfo"`
	DryRun      bool                      `json:"dryRun"`
}

// request has its objects typed, so that the body is decoded in one pass.
type request[T engine.Object] struct {
	attributes
	Object    T `json:"object"`
	OldObject T `json:"oldObject"`
}

func (a *attributes) forEngine() engine.Request {
	return engine.Request{Operation: a.Operation, Namespace: a.Namespace, SubResource: a.SubResource, User: a.UserInfo, DryRun: a.DryRun}
}

// decode refuses whatever is not a complete request about the kind: an object of another shape
// would decode as an empty claim, and be allowed.
func decode[T engine.Object](body []byte, k kind) (*request[T], error) {
	var review struct {
		APIVersion string      `json:"apiVersion"`
		Kind       string      `json:"kind"`
		Request    *request[T] `json:"request"`
	}
	if err := json.Unmarshal(body, &review); err != nil {
		return nil, err
	}
	r := review.Request
	switch {
	case review.APIVersion != reviewType.APIVersion || review.Kind != reviewType.Kind:
		return nil, fmt.Errorf("apiVersion and kind: must be %s and %s", reviewType.APIVersion, reviewType.Kind)
	case r == nil || r.UID == "":
		return nil, errors.New("request.uid: required")
	case r.Kind.Kind != k.name || !slices.Contains(k.apiVersions, metav1.GroupVersion{Group: r.Kind.Group, Version: r.Kind.Version}.String()):
		return nil, fmt.Errorf("request.kind: must be %s of %q", k.name, k.apiVersions)
	case r.Operation != admissionv1.Create && r.Operation != admissionv1.Update:
		return nil, errors.New("request.operation: must be CREATE or UPDATE")
	case !k.holds(r.Object):
		return nil, fmt.Errorf("request.object: must be a %s of %q", k.name, k.apiVersions)
	case r.Operation == admissionv1.Update && !k.holds(r.OldObject):
		return nil, fmt.Errorf("request.oldObject: must be a %s of %q", k.name, k.apiVersions)
	case r.Operation == admissionv1.Create && !isNil(r.OldObject):
		return nil, errors.New("request.oldObject: must be null for CREATE")
	case k.namespaced && (r.Namespace == "" || r.Object.GetNamespace() != "" && r.Object.GetNamespace() != r.Namespace):
		return nil, errors.New("request.namespace: must be the object's namespace")
	}
	if k.namespaced {
		r.Object.SetNamespace(r.Namespace)
	}
	return r, nil
}

func (k *kind) holds(object engine.Object) bool {
	if isNil(object) {
		return false
	}
	given := object.GetObjectKind().(*metav1.TypeMeta)
	return given.Kind == k.name && slices.Contains(k.apiVersions, given.APIVersion)
}

func isNil(object engine.Object) bool { return reflect.ValueOf(object).IsNil() }
