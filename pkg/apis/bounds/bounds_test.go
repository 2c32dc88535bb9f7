package bounds

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestCheckQuantities(t *testing.T) {
	sized := func(quantity string) string {
		return `{"spec":{"resources":{"requests":{"storage":` + quantity + `}}}}`
	}
	const at = "spec.resources.requests.storage"
	for encoded, want := range map[string]string{
		sized(`"1Gi"`): "", sized(`"1Ei"`): "", sized(`"1E"`): "", sized(`"12e18"`): "", sized(`1e-9`): "", sized(`"1e0009"`): "",
		sized(`"1e-999999999"`): at, sized(`1E+999`): at, sized(`" .5e999 "`): at,
		sized(`"` + strings.Repeat("9", 100) + `Gi"`): at, sized(`"0.` + strings.Repeat("0", 100) + `1"`): at,
		`{"metadata":{"labels":{"commit":"1e999999"},"annotations":{"requests":"1e-999999999"}}}`: "",
		// Kubernetes' decoder goes on past these mistakes.
		`{"metadata":7,"kind":[],"status":{"capacity":{"storage":"1e999"}}}`:      "status.capacity.storage",
		`{"status":{"capacity":{"storage":"1e999","storage":"1"}},"status":null}`: "status.capacity.storage",
	} {
		got := ""
		if found, ok := errors.AsType[*QuantityError](CheckQuantities([]byte(encoded), func() any { return &corev1.PersistentVolumeClaim{} })); ok {
			got = found.Path
		}
		if got != want {
			t.Errorf("%.100s: got %q, want %q", encoded, got, want)
		}
	}
}

func TestAliasExpansion(t *testing.T) {
	laughs := "a0: &a0 [x]\n"
	for i := range 100 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]Size{
		"a: b":                       {},
		"a: '&x *x'":                 {},
		"a: &x 1234567\nb: [*x, *x]": {Bytes: 20, Values: 2},
		"a: &x {k: v}\nb: {<<: *x}":  {Bytes: 11, Values: 3},
		"a: &x [*x]":                 {endless, endless},
		laughs:                       {endless, endless},
	} {
		if got, err := AliasExpansion([]byte(text)); got != want || err != nil {
			t.Errorf("%.40q: got %+v, %v; want %+v", text, got, err, want)
		}
	}
}
