package kit

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// LoadWorkers is how many requests of a Load can be under way.
const LoadWorkers = 4

// Load keeps making requests that must be allowed and requests that must be denied. A wrong verdict
// fails the test at once; a request that gets none is a failure for the test to weigh.
type Load struct {
	scene    *Scene
	answered atomic.Int64
	stop     func()

	lock     sync.Mutex
	failures []error
}

// PrepareLoad creates what a Load asks about.
func (s *Scene) PrepareLoad() {
	s.Tenant("solar@", LoadPolicy, "shop@")
	s.DeviceClass("ours@", "for=solar")
	s.DeviceClass("theirs@", "for=wind")
	s.Volume("ours@", Of("solar@"), "elsewhere/reserved")
	s.Volume("theirs@", Of("wind@"), "elsewhere/reserved")
}

// LoadPolicy is the spec of that Tenant.
const LoadPolicy = `storageClasses: {allowed: [disk@]}
rules: [{enforce: {action: allow, devices: {classes: [{selector: {matchLabels: {for: solar}}}]}}}]`

// StartLoad returns once requests are being answered.
func (s *Scene) StartLoad(withReviews bool) *Load {
	ctx, cancel := context.WithCancel(s.T.Context())
	var running sync.WaitGroup
	l := &Load{scene: s, stop: func() { cancel(); running.Wait() }}
	s.T.Cleanup(l.stop)
	mix := map[engine.Object]reviewv1.Reason{
		s.Claim("shop@/load", "storageClassName: disk@"):                      Allowed,
		s.Claim("shop@/load", "storageClassName: other"):                      reviewv1.ReasonStorageClassForbidden,
		s.Claim("shop@/load", "storageClassName: disk@, volumeName: ours@"):   Allowed,
		s.Claim("shop@/load", "storageClassName: disk@, volumeName: theirs@"): reviewv1.ReasonCrossTenantVolume,
		s.DeviceClaim("shop@/load", "ours@"):                                  Allowed,
		s.DeviceClaim("shop@/load", "ours@|theirs@"):                          reviewv1.ReasonDeviceClassNotAllowed,
	}
	caller := s.As("alice")
	for range LoadWorkers {
		running.Go(func() {
			for ctx.Err() == nil {
				for object, want := range mix {
					decision, err := DecisionOf(caller.Client.Create(s.T.Context(), object.DeepCopyObject().(engine.Object), client.DryRunAll))
					l.count(decision, want, err)
					if withReviews {
						outcome, _, err := caller.Review(object)
						l.count(outcome.Decision, want, err)
					}
					time.Sleep(20 * time.Millisecond)
				}
			}
		})
	}
	l.Await()
	return l
}

func (l *Load) count(got reviewv1.Decision, want reviewv1.Reason, err error) {
	if err != nil {
		l.lock.Lock()
		defer l.lock.Unlock()
		l.failures = append(l.failures, err)
		return
	}
	l.answered.Add(1)
	if got.Reason != want || got.Allowed != (want == Allowed) {
		l.scene.T.Errorf("a wrong answer: %+v, want %q", got, want)
	}
}

func (l *Load) failed() []error {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.failures
}

// Await returns once 100 requests in a row have been answered.
func (l *Load) Await() {
	l.scene.T.Helper()
	answered, failed := l.answered.Load(), len(l.failed())
	Eventually(l.scene.T, func() error {
		if failures := l.failed(); len(failures) > failed {
			answered, failed = l.answered.Load(), len(failures)
			return fmt.Errorf("requests still fail: %w", failures[failed-1])
		}
		if l.answered.Load() < answered+100 {
			return errors.New("too few answers")
		}
		return nil
	})
}

// End fails the test if more requests than that got no verdict.
func (l *Load) End(tolerated int) {
	l.scene.T.Helper()
	l.Await()
	l.stop()
	failures := l.failed()
	l.scene.T.Logf("%d answers, %d requests without one", l.answered.Load(), len(failures))
	if len(failures) > tolerated {
		l.scene.T.Errorf("%d requests failed: %v", len(failures), errors.Join(failures[:min(len(failures), 5)]...))
	}
}
