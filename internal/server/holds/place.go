package holds

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/claimcheck/claimcheck/internal/server/events"
	"github.com/claimcheck/claimcheck/internal/server/metrics"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// contested marks a hold that was placed although a rightful claim was waiting. It is in the
// claimRef's fieldPath, which Kubernetes does not read.
const contested = "contested"

// Refusal is a binding that admission has refused.
type Refusal struct {
	Volume string
	Claim  types.NamespacedName
	UID    types.UID
	// Tenant is the claim's, if it has one.
	Tenant string
	// OnClaim is set if the claim's update was refused, and not the volume's.
	OnClaim bool
}

// Refused has the claim helped. It does not block.
func (h *Holder) Refused(refusal Refusal) {
	h.volumes.Wake()
	h.claims.Wake()
	if refusal.UID != "" && h.refusals.Len() < maxQueued {
		h.refusals.Add(refusal)
	}
}

func (h *Holder) help(ctx context.Context, r Refusal) error {
	claim, err := h.live.State().VolumeClaim(ctx, r.Claim.Namespace, r.Claim.Name)
	if claim == nil || claim.UID != r.UID || claim.Status.Phase != corev1.ClaimPending {
		return err
	}
	if r.OnClaim {
		if undone, err := h.undoMisbinding(ctx, r.Volume, claim); !undone {
			return err
		}
	}
	if claim.Spec.VolumeName != "" {
		h.report(r, "stalled", corev1.EventTypeWarning, "BindingRefused", "the volume that this claim names belongs to a Tenant, and this namespace does not; name another volume")
		return nil
	}
	if !h.isSeeking(ctx, claim) {
		return nil
	}
	held, err := h.holdAllBarred(ctx, r, claim)
	if held > 0 {
		h.report(r, "held", corev1.EventTypeNormal, "VolumesHeldBack", "Kubernetes chose a volume that this claim may not have; such volumes are now hidden from it, so that it gets another or a new one")
	}
	if held > 0 || r.OnClaim {
		h.askToLookAgain(ctx, claim)
	}
	return err
}

// undoMisbinding frees a volume that the binder has given to the claim while no replica could refuse it.
func (h *Holder) undoMisbinding(ctx context.Context, name string, claim *corev1.PersistentVolumeClaim) (undone bool, _ error) {
	volume, err := h.live.State().Volume(ctx, name)
	if volume == nil || claim.Spec.VolumeName != "" || !engine.IsReservedFor(volume, claim) {
		return false, err
	}
	ownership, err := h.live.Ownership(ctx, volume)
	if err != nil || ownership.Standing != engine.Misbound {
		return false, err
	}
	err = h.setClaimRef(ctx, volume, engine.HoldFrom(claim.UID))
	return err == nil, err
}

// holdAllBarred holds every volume that the claim fits and may not have, since Kubernetes would
// otherwise go through them one refusal at a time.
func (h *Holder) holdAllBarred(ctx context.Context, r Refusal, claim *corev1.PersistentVolumeClaim) (held int, _ error) {
	waiting := h.claims.AllCached()
	mayContest := sync.OnceValue(func() bool { return h.hasYieldedATurn(claim.UID) })
	for _, sketch := range h.volumes.AllCached() {
		volume := sketch.Free
		if volume == nil || volume.Spec.ClaimRef != nil || !fits(volume, claim) || h.mayHave(ctx, volume, claim) {
			continue
		}
		if h.isInGrace(volume.Name) {
			h.refusals.AddAfter(Refusal{Claim: r.Claim, UID: r.UID, Tenant: r.Tenant}, grace)
			continue
		}
		hold := engine.HoldFrom(claim.UID)
		if h.rightfulClaim(ctx, volume, waiting) != nil {
			if !mayContest() {
				continue
			}
			hold.FieldPath = contested
		}
		// A volume that has changed meanwhile brings another refusal, if it is still in the way.
		switch err := h.setClaimRef(ctx, volume, hold); {
		case err == nil:
			held++
		case !apierrors.IsConflict(err) && !apierrors.IsNotFound(err):
			return held, err
		}
	}
	return held, nil
}

// isInGrace takes a free volume. One that is still in heldSince has only just been freed: the listener has not run yet.
func (h *Holder) isInGrace(volume string) bool {
	h.lock.Lock()
	defer h.lock.Unlock()
	_, stillNoted := h.heldSince[volume]
	_, justLifted := h.justLifted.Get(volume)
	return stillNoted || justLifted
}

// hasYieldedATurn starts the claim's wait at the first call, and starts over once it has returned true.
func (h *Holder) hasYieldedATurn(claim types.UID) bool {
	h.lock.Lock()
	defer h.lock.Unlock()
	since, yielding := h.yieldingSince[claim]
	if !yielding {
		h.yieldingSince[claim] = time.Now()
		return false
	}
	if time.Since(since) < turn {
		return false
	}
	delete(h.yieldingSince, claim)
	return true
}

func (h *Holder) report(r Refusal, outcome, eventType, reason, message string) {
	metrics.RefusedBindings.WithLabelValues(outcome).Inc()
	h.record(events.Event{
		Tenant: r.Tenant, Type: eventType, Reason: reason, Message: message,
		Object: corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: r.Claim.Namespace, Name: r.Claim.Name, UID: r.UID},
	})
}
