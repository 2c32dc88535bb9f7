package tenant

import (
	"encoding/json"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"
)

func absent(data json.RawMessage) bool { return len(data) == 0 || string(data) == "null" }

// decodeStrict refuses unknown keys, since a misspelt one would change a rule's meaning unseen.
func decodeStrict[T any](data json.RawMessage, into *T, path *field.Path) field.ErrorList {
	if absent(data) {
		return nil
	}
	unknown, err := kjson.UnmarshalStrict(data, into, kjson.DisallowUnknownFields)
	faults := malformed(err, path)
	for _, err := range unknown {
		fault := field.Forbidden(path, "unknown field")
		if located, ok := errors.AsType[kjson.FieldError](err); ok {
			if !strings.HasPrefix(located.FieldPath(), "[") {
				fault.Field += "."
			}
			fault.Field += located.FieldPath()
		}
		faults = append(faults, fault)
	}
	return faults
}

func malformed(err error, path *field.Path) field.ErrorList {
	if err == nil {
		return nil
	}
	detail := err.Error()
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field != "" {
			path = path.Child(mismatch.Field)
		}
		detail = "found " + mismatch.Value + ", expected " + mismatch.Type.Kind().String()
	}
	return field.ErrorList{field.TypeInvalid(path, field.OmitValueType{}, detail)}
}
