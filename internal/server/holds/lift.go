package holds

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

// makeWayTimeout keeps a slow write from failing the admission that waits for it.
const makeWayTimeout = 2 * time.Second

// reconsider lifts the volume's hold, unless it is still needed.
func (h *Holder) reconsider(ctx context.Context, name string) error {
	sketch := h.volumes.Cached(name)
	hold := holdOf(sketch)
	if hold == nil {
		return nil
	}
	if !h.claims.IsFilled() {
		h.lifts.AddAfter(name, time.Second)
		return nil
	}
	volume, waiting := sketch.Free, h.claims.AllCached()
	uid, _ := engine.HeldFrom(volume)
	needed := slices.ContainsFunc(waiting, func(claim *corev1.PersistentVolumeClaim) bool {
		return claim.UID == uid && h.isSeeking(ctx, claim) && !h.mayHave(ctx, volume, claim)
	})
	rightful := h.rightfulClaim(ctx, volume, waiting)
	turnLeft := h.turnLeft(name)
	switch {
	case needed && rightful == nil:
		// A change to a Tenant or a namespace may let the claim have the volume.
		h.lifts.AddAfter(name, turn)
		return nil
	case needed && hold.FieldPath == contested && turnLeft > 0:
		h.lifts.AddAfter(name, turnLeft)
		return nil
	}
	err := h.setClaimRef(ctx, volume, nil)
	if err == nil && rightful != nil {
		h.askToLookAgain(ctx, rightful)
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (h *Holder) turnLeft(volume string) time.Duration {
	h.lock.Lock()
	defer h.lock.Unlock()
	return turn - time.Since(h.heldSince[volume])
}

// MakeWay lifts the hold on the volume that suits a new claim best, before that claim is stored.
// A moment later, Kubernetes would already have asked for a new and empty volume for it.
func (h *Holder) MakeWay(ctx context.Context, claim *corev1.PersistentVolumeClaim) {
	h.lock.Lock()
	held := slices.Collect(maps.Keys(h.heldSince))
	h.lock.Unlock()
	var best *corev1.PersistentVolume
	for _, name := range held {
		sketch := h.volumes.Cached(name)
		if hold := holdOf(sketch); hold == nil || hold.FieldPath == contested {
			continue
		}
		volume := sketch.Free
		smaller := best == nil || volume.Spec.Capacity.Storage().Cmp(*best.Spec.Capacity.Storage()) < 0
		if smaller && fits(volume, claim) && h.mayHave(ctx, volume, claim) {
			best = volume
		}
	}
	if best == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, makeWayTimeout)
	defer cancel()
	if err := h.setClaimRef(ctx, best, nil); err != nil && !apierrors.IsConflict(err) {
		klog.ErrorS(fmt.Errorf("volume %s: %w", best.Name, err), "Cannot lift a hold for a new claim", "claim", klog.KObj(claim))
	}
}
