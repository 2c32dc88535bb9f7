// Package holds keeps one Tenant's Available volume from stalling the claims of others.
//
// The binder and the scheduler choose the best fit, and choose it again after the binding guard has
// refused it. So each volume that a refused claim may not have gets a placeholder claimRef, which
// hides it. The hold is lifted once that claim has found something else, or when a claim that may
// have the volume arrives. All that matters is in the claimRef, so any replica lifts any hold, also
// after a crash.
package holds

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/claimcheck/claimcheck/internal/server/controller"
	"github.com/claimcheck/claimcheck/internal/server/events"
	"github.com/claimcheck/claimcheck/internal/state/cluster"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

const (
	// turn is how long a volume stays with one side while claims of both wait for it. A claim that
	// waits for its first Pod may wait for ever, so neither side keeps it. It outlasts the binder's
	// pause of 15 seconds and the scheduler's of 10.
	turn = 20 * time.Second
	// grace is how long a volume stays free once its hold is lifted. The claim that it was lifted
	// for may not be stored yet, and then no replica knows of it.
	grace = 2 * time.Second
	// maxQueued loses nothing: Kubernetes comes back to every Pending claim.
	maxQueued = 10_000
	workers   = 2
)

// Holder places and lifts holds.
type Holder struct {
	client corev1client.CoreV1Interface
	record func(events.Event)
	// A hold gives nothing away, so the caches are good enough to place and lift it.
	cached, live *engine.Engine
	volumes      *cluster.Mirror[cluster.VolumeSketch]
	claims       *cluster.Mirror[corev1.PersistentVolumeClaim]

	refusals *controller.Loop[Refusal]
	lifts    *controller.Loop[string]
	nudges   *controller.Loop[types.NamespacedName]

	lock sync.Mutex
	// heldSince has the time at which this replica first saw each hold, by volume.
	heldSince map[string]time.Time
	// justLifted has the volumes that are within their grace.
	justLifted *cache.Expiring
	// yieldingSince has the time at which a refused claim began to leave a volume to a rightful one.
	yieldingSince map[types.UID]time.Time
}

// New must be called before the state runs.
func New(state *cluster.State, e *engine.Engine, client corev1client.CoreV1Interface, record func(events.Event)) *Holder {
	h := &Holder{
		client: client, record: record,
		cached: e.WithState(state.Unconfirmed()), live: e.WithState(state.Confirmed()),
		volumes: state.Volumes(), claims: state.PendingClaims(),
		heldSince: map[string]time.Time{}, yieldingSince: map[types.UID]time.Time{},
		justLifted: cache.NewExpiring(),
	}
	h.refusals = controller.NewLoop("Cannot hold the volumes that a claim may not have", h.help)
	h.lifts = controller.NewLoop("Cannot lift a hold", h.reconsider)
	h.nudges = controller.NewLoop("Cannot ask the binder to look at a claim again", h.nudge)
	h.volumes.OnChange(h.volumeChanged)
	h.claims.OnChange(h.claimChanged)
	return h
}

// Run works until the context ends.
func (h *Holder) Run(ctx context.Context) {
	go h.refusals.Run(ctx, workers)
	go h.nudges.Run(ctx, 1)
	h.lifts.Run(ctx, workers)
}

func holdOf(sketch *cluster.VolumeSketch) *corev1.ObjectReference {
	if sketch == nil || sketch.Free == nil {
		return nil
	}
	return sketch.Free.Spec.ClaimRef
}

func (h *Holder) volumeChanged(name string, old, current *cluster.VolumeSketch) {
	h.lock.Lock()
	defer h.lock.Unlock()
	before, hold := holdOf(old), holdOf(current)
	if hold == nil {
		if before != nil {
			h.justLifted.Set(name, nil, grace)
		}
		delete(h.heldSince, name)
		return
	}
	if before == nil || *before != *hold {
		h.heldSince[name] = time.Now()
	}
	h.lifts.Add(name)
}

func (h *Holder) claimChanged(_ string, old, current *corev1.PersistentVolumeClaim) {
	h.lock.Lock()
	defer h.lock.Unlock()
	if old != nil && (current == nil || current.UID != old.UID) {
		delete(h.yieldingSince, old.UID)
	}
	for name := range h.heldSince {
		h.lifts.Add(name)
	}
}
