// Package labeller gives volumes the label of the Tenant that holds them. Every replica runs it:
// each patch names the version that it judged, so two cannot do harm, and none waits for a lease.
package labeller

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/claimcheck/claimcheck/internal/server/controller"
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
	client            corev1client.PersistentVolumeInterface
	record            func(events.Event)
	unconfirmed, live *engine.Engine
	namespaces        []string

	suspects *controller.Loop[string]
	sweeps   *controller.Loop[struct{}]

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
func New(state *cluster.State, e *engine.Engine, client corev1client.PersistentVolumeInterface, record func(events.Event), namespaces []string) *Labeller {
	l := &Labeller{
		client: client, record: record, namespaces: namespaces,
		unconfirmed: e.WithState(state.Unconfirmed()),
		live:        e.WithState(state.Confirmed()),
		examined:    map[string]finding{},
	}
	volumes := state.Volumes()
	l.suspects = controller.NewLoop("Cannot label a volume yet", l.reconcile)
	l.sweeps = controller.NewLoop("Cannot look over the volumes", func(ctx context.Context, _ struct{}) error {
		for _, sketch := range volumes.AllCached() {
			l.consider(ctx, sketch)
		}
		return nil
	})

	volumes.OnChange(func(name string, _, current *cluster.VolumeSketch) {
		l.forget(name)
		if current != nil {
			l.consider(context.Background(), current)
		}
	})
	state.Namespaces.OnChange(func(_ string, old, current *corev1.Namespace) {
		if old == nil || current == nil || !maps.Equal(old.Labels, current.Labels) || !reflect.DeepEqual(old.OwnerReferences, current.OwnerReferences) {
			l.sweeps.AddAfter(struct{}{}, sweepPause)
		}
	})
	state.Tenants.OnChange(func(_ string, old, current *engine.Policy) {
		if old == nil || current == nil {
			l.sweeps.AddAfter(struct{}{}, sweepPause)
		}
	})
	return l
}

// Run labels volumes until the context ends.
func (l *Labeller) Run(ctx context.Context) {
	go l.sweeps.Run(ctx, 1)
	l.suspects.Run(ctx, workers)
}

// consider queues the volume unless the caches show that it is in order.
func (l *Labeller) consider(ctx context.Context, sketch *cluster.VolumeSketch) {
	if !l.covers(sketch) {
		return
	}
	ownership, err := l.unconfirmed.Ownership(ctx, sketch.Volume())
	if (err != nil || ownership.Standing != engine.InOrder) && !l.wasExamined(finding{*sketch, ownership.Tenant}) {
		l.suspects.Add(sketch.Name)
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

func (l *Labeller) forget(name string) {
	l.lock.Lock()
	defer l.lock.Unlock()
	delete(l.examined, name)
}
