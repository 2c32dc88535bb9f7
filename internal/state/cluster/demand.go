package cluster

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// idleTime is how long after the last request a cache rests or, if only reviews read it, stops.
const idleTime = 10 * time.Minute

// demand knows whether requests read a mirror, so that a cluster pays next to nothing for the kinds
// that nobody asks about.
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

// awaitRead reports whether a request has read the mirror within the time.
func (d *demand) awaitRead(ctx context.Context, within time.Duration) bool {
	select {
	case <-d.wake:
		return true
	case <-time.After(within):
		return false
	case <-ctx.Done():
		return false
	}
}

func (m *Mirror[T]) isResting() bool {
	return !m.neverRests && time.Since(time.Unix(m.demand.lastRead.Load(), 0)) > idleTime
}

// followOnDemand fills the mirror at the first read, and empties it when the reads have ended.
func (m *Mirror[T]) followOnDemand(ctx context.Context) {
	for {
		select {
		case <-m.demand.wake:
		case <-ctx.Done():
			return
		}
		wanted, stop := context.WithCancel(ctx)
		go func() {
			defer stop()
			for m.demand.awaitRead(wanted, idleTime) {
				continue
			}
		}()
		m.follow(wanted)
		m.proof.forget()
		m.replace(map[string]*T{})
	}
}

// isWantedAndFresh starts or wakes the mirror, and reports whether it may answer.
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
