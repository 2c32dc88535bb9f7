package forecast

import (
	"strings"
	"testing"

	dracel "k8s.io/dynamic-resource-allocation/cel"

	"github.com/claimcheck/claimcheck/pkg/expression"
	"github.com/claimcheck/claimcheck/test/cost"
)

var usualSelectors = []string{
	`device.driver == "gpu.example.com"`,
	`device.capacity["gpu.example.com"].memory.compareTo(quantity("40Gi")) >= 0`,
	`device.attributes["gpu.example.com"].productName.lowerAscii().matches("^.*(a100|h100).*$")`,
	`cel.bind(gpu, device.attributes["gpu.example.com"], gpu.model in ["a", "b"] && gpu.index < 4 && gpu.?mig.orValue(false) && ["x", "y"].exists(m, m == gpu.family))`,
	strings.Repeat(`device.driver == "a" || `, 300) + "false",
	"device.driver ==",
}

var explosiveSelectors = []string{
	"[1]" + strings.Repeat(".map(x, {x: x})", 20) + ".size() > 0",
	"[1]" + strings.Repeat(".map(x, [x, x])", 50) + " == []",
	"optional.of(1)" + strings.Repeat(".optMap(x, {x: x})", 20) + ".hasValue()",
	"cel.bind(x, 1, " + strings.Repeat("cel.bind(x, {x: x}, ", 20) + "true" + strings.Repeat(")", 21),
	"cel.bind(__result__, 1, " + strings.Repeat("cel.bind(__result__, {__result__: __result__}, ", 20) + "true" + strings.Repeat(")", 21),
	`"aaaaaaaa"` + strings.Repeat(`.replace("", "aaaaaaaaaaaaaaaa")`, 9) + ` == ""`,
	`"".matches("` + strings.Repeat("[a-z]{1000}", 800) + `")`,
	`quantity("1e-999999999").isInteger()`,
	`isQuantity("1e-" + "999999999")`,
	`"".matches("[a-z]" + "{1000}")`,
	strings.Repeat("[", 200) + "1" + strings.Repeat("]", 200) + " == []",
}

func TestWhichSelectorsAreTame(t *testing.T) {
	for want, expressions := range map[bool][]string{true: usualSelectors, false: explosiveSelectors} {
		for _, text := range expressions {
			if expression.IsTame(text) != want {
				t.Errorf("IsTame is not %v for %.100s", want, text)
			}
		}
	}
}

// FuzzSelector holds that a tame selector compiles and runs in bounded memory.
func FuzzSelector(f *testing.F) {
	for _, text := range append(usualSelectors, explosiveSelectors...) {
		f.Add(text)
	}
	f.Add("[1]" + strings.Repeat(".map(x, {x: x})", 8) + ".size() > 0")
	Selectors().GetOrCompile("true")
	f.Fuzz(func(t *testing.T, text string) {
		cost.Within(t, 64<<20, func() {
			if !expression.IsTame(text) {
				return
			}
			if compiled := Selectors().GetOrCompile(text); compiled.Error == nil {
				_, _, _ = compiled.DeviceMatches(t.Context(), dracel.Device{Driver: "gpu.example.com"}) // Only its cost matters.
			}
		})
	})
}
