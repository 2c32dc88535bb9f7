package engine

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestConditionsThatDifferInNamesShareAShape(t *testing.T) {
	condition := func(name string) string {
		return fmt.Sprintf(`object.metadata.labels["team"] in ['%s', 'all'] && request.namespace.startsWith('%[1]s-')`, name)
	}
	if solar, wind := shapeOf(condition("solar")), shapeOf(condition("wind")); solar.text != wind.text || len(solar.literals) != 4 {
		t.Errorf("%+v, %+v", solar, wind)
	}
}

func TestAShapeMeansWhatItsConditionMeans(t *testing.T) {
	values := []string{
		`'a'`, `"a"`, `''`, `'b'`, `"it's"`, `'say "a"'`, `'é'`, `'\x61'`, `r'a'`, `b'a'`, `'''a'''`, `'a' 'b'`, `'a`, `'//'`, `'['`, "'a' // it's\n", `1`, `in'a'`,
		`object.metadata.name`, `object.metadata['name']`, `object.metadata.labels[?'a'].orValue('b')`, `{'a': 'b'}['a']`, `('a' + 'b')`, `'A'.lowerAscii()`, `size 'a'`, `-'a'`,
	}
	forms := []string{
		"%s == %s", "%s in [%s, 'c']", "%s.startsWith(%s)", "%s.matches(%s)", "[%s].all(x, x != %s)", "%s < %s", "%s in object.metadata.labels || %s == ''", "%s %s", "'%%s'.format([%s]) == %s",
	}
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{"a": "a"}}}
	compiler, random := newCaches(), rand.New(rand.NewPCG(1, 1))
	run := func(s shape) string {
		compiled := compiler.compile(s.text, expressionCostLimit)
		if compiled.err != nil {
			return "invalid"
		}
		result, _, err := compiled.Eval(&variables{object: claim, literals: s.literals})
		return fmt.Sprint(err == nil && result.Value() == true, err == nil)
	}
	for range 2000 {
		expression := fmt.Sprintf(forms[random.IntN(len(forms))], values[random.IntN(len(values))], values[random.IntN(len(values))])
		if written, shaped := run(shape{text: expression}), run(shapeOf(expression)); written != shaped {
			t.Errorf("%s gives %s, but %s gives %s", expression, written, shapeOf(expression).text, shaped)
		}
	}
}

func TestEveryMatchHasTheRequiredPrefix(t *testing.T) {
	parts := []string{"^", "$", "a", "ab", "b", "A", "(?i)", "|", "*", "?", "+", "[ab]", ".", "(a)", "(?:a|b)", "{0}", `\b`}
	random, filtered := rand.New(rand.NewPCG(1, 1)), 0
	for range 20_000 {
		var expression string
		for range 1 + random.IntN(5) {
			expression += parts[random.IntN(len(parts))]
		}
		compiled, err := regexp.Compile(expression)
		for _, name := range []string{"", "a", "b", "ab", "ba", "bb", "aab", "c"} {
			if !strings.Contains(name, requiredPrefix(expression)) {
				if filtered++; err == nil && compiled.MatchString(name) {
					t.Errorf("%s matches %q, which lacks %q", expression, name, requiredPrefix(expression))
				}
			}
		}
	}
	if filtered == 0 {
		t.Error("no expression had a prefix")
	}
}
