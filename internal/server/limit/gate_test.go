package limit

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestOneCallerCannotTakeEveryPlace(t *testing.T) {
	gate := NewGate(3, 2)
	for i, step := range []struct {
		key     string
		leaves  bool
		refused bool
	}{
		{key: "a"}, {key: "a"}, {key: "a", refused: true}, {key: "b"}, {key: "c", refused: true}, {key: "a", leaves: true}, {key: "c"},
	} {
		if step.leaves {
			gate.Leave(step.key)
		} else if err := gate.Enter(step.key); apierrors.IsTooManyRequests(err) != step.refused {
			t.Errorf("step %d: got %v", i, err)
		}
	}
}
