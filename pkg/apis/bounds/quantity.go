// Package bounds tells what an input would cost before it is decoded. A few bytes of YAML or of a
// quantity can stand for gigabytes, or for hours of arithmetic.
package bounds

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Kubernetes keeps nine decimal places and 19 digits, but computes with all that is written first.
const (
	maxQuantityLength = 64
	maxExponentDigits = 2
)

var errQuantity = fmt.Errorf("a quantity may have at most %d characters, and an exponent of at most %d digits", maxQuantityLength, maxExponentDigits)

// CheckQuantity refuses a text that would be costly to parse as a quantity.
func CheckQuantity(text string) error {
	exponent := ""
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		exponent = strings.TrimLeft(text[at+1:], "+-0")
	}
	isNumber := strings.Trim(exponent, "0123456789") == ""
	if len(text) > maxQuantityLength && isNumberByte(text[0]) || isNumber && len(exponent) > maxExponentDigits {
		return errQuantity
	}
	return nil
}

// QuantityError says where a costly quantity stands, as in "spec.resources.requests.storage".
type QuantityError struct{ Path string }

func (e *QuantityError) Error() string { return e.Path + ": " + errQuantity.Error() }

// CheckQuantities returns a *QuantityError if decoding the JSON into a pointer that newTarget returns
// would parse a costly quantity. It leaves every other mistake to that decoding.
func CheckQuantities[Pointer any](encoded []byte, newTarget func() Pointer) error {
	if !HasCostlyNumber(encoded) {
		return nil
	}
	// Only the type tells a quantity from a commit hash such as 1e234567, so this decodes once more.
	var found error
	check := json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, _ *resource.Quantity) error {
		value, err := decoder.ReadValue()
		if found == nil && HasCostlyNumber(value) {
			found = &QuantityError{Path: strings.Join(slices.Collect(decoder.StackPointer().Tokens()), ".")}
		}
		return err
	})
	// With these options it goes on past a mistake, as Kubernetes' decoder does.
	_ = json.Unmarshal(encoded, newTarget(), jsonv1.DefaultOptionsV1(), json.WithUnmarshalers(check))
	return found
}

// HasCostlyNumber finds a costly quantity among the words that are made like numbers. It is quick,
// and few inputs have one.
func HasCostlyNumber(encoded []byte) bool {
	const shortestCostly = len("e999")
	// No costly number is short enough to hide between two of these steps.
	for at := 0; at < len(encoded); at += shortestCostly {
		if !isNumberByte(encoded[at]) {
			continue
		}
		start, end := at, at
		for start > 0 && isNumberByte(encoded[start-1]) {
			start--
		}
		for end < len(encoded) && isNumberByte(encoded[end]) {
			end++
		}
		startsWord := start == 0 || encoded[start-1] < 'a' || encoded[start-1] > 'z'
		if startsWord && end-start >= shortestCostly && CheckQuantity(string(encoded[start:min(end, start+maxQuantityLength+1)])) != nil {
			return true
		}
		at = end
	}
	return false
}

func isNumberByte(b byte) bool {
	return '0' <= b && b <= '9' || b == '.' || b == '-' || b == '+' || b == 'e' || b == 'E'
}
