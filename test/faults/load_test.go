package faults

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
	"github.com/claimcheck/claimcheck/test/kit"
)

const workers = 4

// load keeps making requests that must be allowed and requests that must be denied. A wrong verdict
// fails the test at once; a request that gets none is a failure for the test to weigh.
type load struct {
	rig      *rig
	answered atomic.Int64
	stop     func()

	lock     sync.Mutex
	failures []error
}

func (r *rig) startLoad(withReviews bool) *load {
	ctx, cancel := context.WithCancel(r.T.Context())
	var running sync.WaitGroup
	l := &load{rig: r, stop: func() { cancel(); running.Wait() }}
	r.T.Cleanup(l.stop)
	mix := map[engine.Object]reviewv1.Reason{
		r.Claim("shop@/load", "storageClassName: disk@"):                      kit.Allowed,
		r.Claim("shop@/load", "storageClassName: other"):                      reviewv1.ReasonStorageClassForbidden,
		r.Claim("shop@/load", "storageClassName: disk@, volumeName: ours@"):   kit.Allowed,
		r.Claim("shop@/load", "storageClassName: disk@, volumeName: theirs@"): reviewv1.ReasonCrossTenantVolume,
		r.DeviceClaim("shop@/load", "ours@"):                                  kit.Allowed,
		r.DeviceClaim("shop@/load", "ours@|theirs@"):                          reviewv1.ReasonDeviceClassNotAllowed,
	}
	caller := r.As("alice")
	for range workers {
		running.Go(func() {
			for ctx.Err() == nil {
				for object, want := range mix {
					decision, err := kit.DecisionOf(caller.Client.Create(r.T.Context(), object.DeepCopyObject().(engine.Object), client.DryRunAll))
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
	l.await()
	return l
}

func (l *load) count(got reviewv1.Decision, want reviewv1.Reason, err error) {
	if err != nil {
		l.lock.Lock()
		defer l.lock.Unlock()
		l.failures = append(l.failures, err)
		return
	}
	l.answered.Add(1)
	if got.Reason != want || got.Allowed != (want == kit.Allowed) {
		l.rig.T.Errorf("a wrong answer: %+v, want %q", got, want)
	}
}

func (l *load) failed() []error {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.failures
}

// await returns once 100 requests in a row have been answered.
func (l *load) await() {
	l.rig.T.Helper()
	answered, failed := l.answered.Load(), len(l.failed())
	kit.Eventually(l.rig.T, func() error {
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

// end fails the test if more requests than that got no verdict.
func (l *load) end(tolerated int) {
	l.rig.T.Helper()
	l.await()
	l.stop()
	failures := l.failed()
	l.rig.T.Logf("%d answers, %d requests without one", l.answered.Load(), len(failures))
	if len(failures) > tolerated {
		l.rig.T.Errorf("%d requests failed: %v", len(failures), errors.Join(failures[:min(len(failures), 5)]...))
	}
}
