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

// wakingTime is enough for a probe, and for the bookmark that it may need.
const wakingTime = 6 * time.Second

// demand knows whether requests read a mirror, so that a cluster pays next to nothing for the kinds
// that nobody asks about.
type demand struct {
	// lastRead is in Unix seconds, and so is wokeAt: the first read after an idle time.
	lastRead, wokeAt atomic.Int64
	wake             chan struct{}
}

func newDemand() *demand { return &demand{wake: make(chan struct{}, 1)} }

func (d *demand) note() {
	now := time.Now().Unix()
	if d.lastRead.Load() == now {
		return
	}
	if d.isIdle() {
		d.wokeAt.Store(now)
	}
	d.lastRead.Store(now)
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

func (d *demand) isIdle() bool { return time.Since(time.Unix(d.lastRead.Load(), 0)) > idleTime }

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

func (m *Mirror[T]) isResting() bool { return !m.neverRests && m.demand.isIdle() }

// isExcused reports whether the cache rests or has only just woken, and has passed the rare probes of its rest.
func (m *Mirror[T]) isExcused() bool {
	isWaking := !m.neverRests && time.Since(time.Unix(m.demand.wokeAt.Load(), 0)) < wakingTime
	return (m.isResting() || isWaking) && time.Since(m.proof.provedAt()) < restingProbeInterval+MaxStaleness
}

// Wake is for a controller that is about to rely on the cache. A watch that hangs is then mended at once.
func (m *Mirror[T]) Wake() { m.demand.note() }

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

// await is for the resources that are too large to read for one review. They only inform an outlook,
// so that need not wait for a cache to wake.
func (m *Mirror[T]) await(ctx context.Context) error {
	if m.isWantedAndFresh() || m.isExcused() {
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
