package webhook

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/apis/bounds"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

var reviewType = metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"}

// request is the part of an AdmissionRequest that is read. Its objects are typed before decoding,
// so that the body is decoded in one pass.
type request struct {
	UID         types.UID                 `json:"uid"`
	Kind        metav1.GroupVersionKind   `json:"kind"`
	SubResource string                    `json:"subResource"`
	Namespace   string                    `json:"namespace"`
	Operation   admissionv1.Operation     `json:"operation"`
	UserInfo    authenticationv1.UserInfo `json:"userInfo"`
	DryRun      bool                      `json:"dryRun"`
	Object      engine.Object             `json:"object"`
	// OldObject is nil on creation.
	OldObject engine.Object `json:"oldObject"`
}

// takesEffect reports whether the verdict decides about a write.
func (r *request) takesEffect(s stage) bool { return !r.DryRun && !s.observes }

type envelope struct {
	APIVersion string  `json:"apiVersion"`
	Kind       string  `json:"kind"`
	Request    request `json:"request"`
}

// decode refuses whatever is not a complete request about the kind: an object of another shape
// would decode as an empty claim, and be allowed.
func decode(body []byte, kind *kinds.Kind) (*request, error) {
	newEnvelope := func() *envelope { return &envelope{Request: request{Object: kind.New(), OldObject: kind.New()}} }
	if err := bounds.CheckQuantities(body, newEnvelope); err != nil {
		return nil, err
	}
	review := newEnvelope()
	if err := json.Unmarshal(body, review); err != nil {
		return nil, err
	}
	r := &review.Request
	if r.Operation == admissionv1.Create && r.OldObject != nil && r.OldObject.GetObjectKind().GroupVersionKind().Empty() {
		r.OldObject = nil
	}
	namespaced := kind.Scope == kinds.Namespaced
	switch {
	case review.APIVersion != reviewType.APIVersion || review.Kind != reviewType.Kind:
		return nil, fmt.Errorf("apiVersion and kind: must be %s and %s", reviewType.APIVersion, reviewType.Kind)
	case r.UID == "":
		return nil, errors.New("request.uid: required")
	case r.Kind.Kind != kind.Name || !slices.Contains(kind.APIVersions, metav1.GroupVersion{Group: r.Kind.Group, Version: r.Kind.Version}.String()):
		return nil, fmt.Errorf("request.kind: must be %s of %q", kind.Name, kind.APIVersions)
	case r.Operation != admissionv1.Create && r.Operation != admissionv1.Update:
		return nil, errors.New("request.operation: must be CREATE or UPDATE")
	case !isOfKind(r.Object, kind):
		return nil, fmt.Errorf("request.object: must be a %s of %q", kind.Name, kind.APIVersions)
	case r.Operation == admissionv1.Update && !isOfKind(r.OldObject, kind):
		return nil, fmt.Errorf("request.oldObject: must be a %s of %q", kind.Name, kind.APIVersions)
	case r.Operation == admissionv1.Create && r.OldObject != nil:
		return nil, errors.New("request.oldObject: must be null for CREATE")
	case namespaced && (r.Namespace == "" || r.Object.GetNamespace() != "" && r.Object.GetNamespace() != r.Namespace):
		return nil, errors.New("request.namespace: must be the object's namespace")
	}
	if namespaced {
		r.Object.SetNamespace(r.Namespace)
	}
	return r, nil
}

func isOfKind(object engine.Object, kind *kinds.Kind) bool {
	if object == nil {
		return false
	}
	apiVersion, name := object.GetObjectKind().GroupVersionKind().ToAPIVersionAndKind()
	return name == kind.Name && slices.Contains(kind.APIVersions, apiVersion)
}

// shareOfRequest finds the namespace at the start of an AdmissionReview, where kube-apiserver writes
// it just before the operation. No name can pass for either key, since its quotes are escaped.
func (w *webhooks) shareOfRequest(head []byte) string {
	beforeOperation, _, found := bytes.Cut(head, []byte(`"operation":`))
	if !found {
		// Only a name of absurd length hides the operation, and all who send one share this.
		return "unreadable"
	}
	_, rest, _ := bytes.Cut(beforeOperation, []byte(`"namespace":"`))
	namespace, _, _ := bytes.Cut(rest, []byte(`"`))
	return w.ShareOf(string(namespace))
}
