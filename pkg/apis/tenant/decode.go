package tenant

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"
)

func absent(data json.RawMessage) bool { return len(data) == 0 || string(data) == "null" }

// decode passes over unknown keys, which are the parts of Capsule that claimcheck ignores, unless
// they differ from a known one only in case.
func decode[T any](data json.RawMessage, into *T, path *field.Path) field.ErrorList {
	faults := slices.DeleteFunc(decodeStrict(data, into, path), func(fault *field.Error) bool {
		key := fault.Field[strings.LastIndex(fault.Field, ".")+1:]
		return fault.Type == field.ErrorTypeForbidden && !readsInOtherCase(reflect.TypeFor[T](), key)
	})
	if len(faults) == 0 {
		return nil
	}
	return faults
}

// readsInOtherCase takes a struct or a list of them, and folds case as the webhook's matchCondition does.
func readsInOtherCase(t reflect.Type, key string) bool {
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	for member := range t.Fields() {
		if known := member.Tag.Get("json"); key != known && len(key) == len(known) && strings.EqualFold(key, known) {
			return true
		}
	}
	return false
}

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
