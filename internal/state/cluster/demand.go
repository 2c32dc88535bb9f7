package cluster

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// idleTime is how long a cache that only reviews read outlasts the last of them.
const idleTime = 10 * time.Minute

// demand lets a mirror run only while it is being read, so that a cluster pays nothing for the
// kinds that nobody asks about.
type demand struct {
	// lastRead is in Unix seconds.
	lastRead atomic.Int64
	wake     chan struct{}
}

func newDemand() *demand { return &demand{wake: make(chan struct{}, 1)} }

func (d *demand) note() {
	if now := time.Now().Unix(); d.lastRead.Swap(now) != now {
		select {
		case d.wake <- struct{}{}:
		default:
		}
	}
}

// awaitIdle returns once nothing has been read for the given time, or the context has ended.
func (d *demand) awaitIdle(ctx context.Context, idle time.Duration) {
	for {
		select {
		case <-d.wake:
		case <-time.After(idle):
			return
		case <-ctx.Done():
			return
		}
	}
}

// followOnDemand fills the mirror at the first read, and empties it when the reads have ended.
func (m *Mirror[T]) followOnDemand(ctx context.Context, idle time.Duration) {
	for {
		select {
		case <-m.demand.wake:
		case <-ctx.Done():
			return
		}
		wanted, stop := context.WithCancel(ctx)
		go func() {
			defer stop()
			m.demand.awaitIdle(wanted, idle)
		}()
		m.follow(wanted)
		m.proof.forget()
		m.replace(map[string]*T{})
	}
}

// isWantedAndFresh starts the mirror if it does not run.
func (m *Mirror[T]) isWantedAndFresh() bool {
	defer m.demand.note()
	return m.proof.isFresh()
}

// await is for the resources that are too large to read for one review.
func (m *Mirror[T]) await(ctx context.Context) error {
	if m.isWantedAndFresh() {
		return nil
	}
	err := wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, pageTimeout, false, func(context.Context) (bool, error) {
		return m.isWantedAndFresh() || m.proof.isUnserved(), nil
	})
	if err != nil {
		return fmt.Errorf("the cache of %s is not ready; try again, or ask without an outlook", m.resource)
	}
	return nil
}
