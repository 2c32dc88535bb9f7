package engine

import (
	"fmt"
	"math/rand/v2"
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
		`(true ? 'a' : 'b')`, `(false ? 'a' : true ? 'b' : 'c').upperAscii()`, `string(5 - (3 - 1))`, `string(-(-1) * (2 + 3) % 4)`, `string(1.0e3)`, `string(!(!true))`, `string(1u)`,
		`string((true || false) && false)`, `string(!(true && false))`, `string((1 == 1) == (2 < 1))`, `[?optional.of('a')][0]`, `string(has(object.metadata.name))`, `__literal0`,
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
	shared := 0
	for range 3000 {
		expression := fmt.Sprintf(forms[random.IntN(len(forms))], values[random.IntN(len(values))], values[random.IntN(len(values))])
		s := shapeOf(expression)
		if len(s.literals) == 0 {
			continue
		}
		shared++
		if written, shaped := run(shape{text: expression}), run(s); written != shaped {
			t.Errorf("%s gives %s, but %s gives %s", expression, written, s.text, shaped)
		}
	}
	if shared < 1000 {
		t.Errorf("only %d conditions had a shape", shared)
	}
}
