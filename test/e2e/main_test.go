// Package e2e tests claimcheck on one real control plane, with the real binder and scheduler.
package e2e

import (
	"testing"

	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

var env = &testenv.Environment{ControllerManager: true, Scheduler: true}

func TestMain(m *testing.M) { kit.Main(m, env) }

// newScene runs the test beside the others.
func newScene(t *testing.T) *kit.Scene {
	t.Parallel()
	return kit.NewScene(t, env)
}
