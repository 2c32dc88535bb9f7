package engine

import (
	"strconv"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	celcommon "k8s.io/apiserver/pkg/cel/common"
)

const (
	objectVariable  = "object"
	requestVariable = "request"
	volumeVariable  = "volume"
)

// variables shows the request to CEL for the length of one webhook call. Objects are wrapped when
// an expression first reads them, and never converted to maps.
type variables struct {
	request  *Request
	resource string
	object   Object
	volume   *corev1.PersistentVolume

	objectValue, requestValue, volumeValue ref.Val

	// literals are those of the running condition's shape.
	literals []ref.Val
	// cost is what the conditions have spent.
	cost uint64
}

type requestFields struct {
	Operation   admissionv1.Operation       `json:"operation"`
	Namespace   string                      `json:"namespace"`
	Name        string                      `json:"name"`
	UserInfo    *authenticationv1.UserInfo  `json:"userInfo,omitempty"`
	Kind        metav1.GroupVersionKind     `json:"kind"`
	Resource    metav1.GroupVersionResource `json:"resource"`
	SubResource string                      `json:"subResource"`
	DryRun      bool                        `json:"dryRun"`
}

func (v *variables) Parent() interpreter.Activation { return nil }

func (v *variables) ResolveName(name string) (any, bool) {
	switch name {
	case objectVariable:
		if v.objectValue == nil {
			v.objectValue = celcommon.SchemalessTypedToVal(v.object)
		}
		return v.objectValue, true
	case requestVariable:
		if v.requestValue == nil {
			v.requestValue = celcommon.SchemalessTypedToVal(v.requestFields())
		}
		return v.requestValue, true
	case volumeVariable:
		if v.volume == nil {
			return types.NullValue, true
		}
		if v.volumeValue == nil {
			v.volumeValue = celcommon.SchemalessTypedToVal(v.volume)
		}
		return v.volumeValue, true
	default:
		if field, isOfClaim := claimFields[name]; isOfClaim {
			return field.of(v.object), true
		}
		index, err := strconv.Atoi(strings.TrimPrefix(name, literalPrefix))
		if err != nil || index >= len(v.literals) {
			return nil, false
		}
		return v.literals[index], true
	}
}

func (v *variables) requestFields() requestFields {
	kind := v.object.GetObjectKind().GroupVersionKind()
	fields := requestFields{
		Operation:   v.request.Operation,
		Namespace:   v.request.Namespace,
		Name:        v.object.GetName(),
		Kind:        metav1.GroupVersionKind(kind),
		Resource:    metav1.GroupVersionResource{Group: kind.Group, Version: kind.Version, Resource: v.resource},
		SubResource: v.request.SubResource,
		DryRun:      v.request.DryRun,
	}
	// Without a user, a condition whose result depends on one fails, and so grants nothing.
	if !v.request.byAnyone {
		fields.UserInfo = &v.request.User
	}
	return fields
}
