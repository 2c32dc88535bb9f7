// Package labeller gives volumes the label of the Tenant that holds them. Every replica runs it:
// each patch names the version that it judged, so two cannot do harm, and none waits for a lease.
package labeller

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/claimcheck/claimcheck/internal/server/events"
	"github.com/claimcheck/claimcheck/internal/state/cluster"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

const (
	workers = 4
	// sweepPause lets a burst of changes to namespaces share one pass over the volumes.
	sweepPause = 200 * time.Millisecond
)

// Labeller finds suspect volumes in the caches, and judges each on live objects.
type Labeller struct {
	client            corev1client.CoreV1Interface
	events            *events.Recorder
	unconfirmed, live *engine.Engine
	namespaces        []string

	index cluster.VolumeIndex
	queue workqueue.TypedRateLimitingInterface[string]
	sweep chan struct{}

	lock sync.Mutex
	// examined holds the suspects that a live look left as they are, so that sweeps pass over them.
	examined map[string]finding
}

type finding struct {
	sketch cluster.VolumeSketch
	tenant string
}

// New must be called before the state runs. If namespaces is not empty, only the volumes of claims
// in them are labelled.
func New(state *cluster.State, e *engine.Engine, client corev1client.CoreV1Interface, recorder *events.Recorder, namespaces []string) *Labeller {
	l := &Labeller{
		client: client, events: recorder, namespaces: namespaces,
		unconfirmed: e.WithState(state.Unconfirmed()),
		live:        e.WithState(state.Confirmed()),
		queue:       workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](50*time.Millisecond, 5*time.Minute)),
		sweep:       make(chan struct{}, 1),
		examined:    map[string]finding{},
	}
	l.index = state.IndexVolumes(l.volumeChanged, func() {
		select {
		case l.sweep <- struct{}{}:
		default:
		}
	})
	return l
}

func (l *Labeller) volumeChanged(name string) {
	l.lock.Lock()
	delete(l.examined, name)
	l.lock.Unlock()
	l.queue.Forget(name)
	l.consider(l.index.Get(name))
}

var errNeedsClaim = errors.New("the claim must be read")

// consider queues the volume unless the caches show that it is in order.
func (l *Labeller) consider(sketch *cluster.VolumeSketch) {
	if sketch == nil || !l.covers(sketch) {
		return
	}
	ownership, err := l.unconfirmed.Ownership(context.Background(), sketch.Volume(),
		func(context.Context, string, string) (*corev1.PersistentVolumeClaim, error) {
			return nil, errNeedsClaim
		})
	if (err != nil || ownership.Standing != engine.InOrder) && !l.wasExamined(finding{*sketch, ownership.Tenant}) {
		l.queue.Add(sketch.Name)
	}
}

func (l *Labeller) covers(sketch *cluster.VolumeSketch) bool {
	return len(l.namespaces) == 0 || slices.Contains(l.namespaces, sketch.ClaimNamespace)
}

func (l *Labeller) wasExamined(f finding) bool {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.examined[f.sketch.Name] == f
}

// remember reports whether the finding is new.
func (l *Labeller) remember(f finding) bool {
	l.lock.Lock()
	defer l.lock.Unlock()
	known := l.examined[f.sketch.Name] == f
	l.examined[f.sketch.Name] = f
	return !known
}

// Run labels volumes until the context ends.
func (l *Labeller) Run(ctx context.Context) {
	defer l.queue.ShutDown()
	for range workers {
		go l.work(ctx)
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		select {
		case <-l.sweep:
			for _, sketch := range l.index.All() {
				l.consider(sketch)
			}
		case <-ctx.Done():
		}
	}, sweepPause)
}

func (l *Labeller) work(ctx context.Context) {
	for {
		name, closed := l.queue.Get()
		if closed {
			return
		}
		again, err := l.reconcile(ctx, name)
		if err != nil && ctx.Err() == nil {
			klog.ErrorS(err, "Cannot label a volume yet", "volume", name)
		}
		if again || err != nil {
			l.queue.AddRateLimited(name)
		} else {
			l.queue.Forget(name)
		}
		l.queue.Done(name)
	}
}
