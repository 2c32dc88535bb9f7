package holds

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	binder "k8s.io/component-helpers/storage/volume"

	"github.com/claimcheck/claimcheck/internal/server/jsonpatch"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

const (
	nudgeAnnotation = "claimcheck.dev/volumes-changed"
	// nudgeDelay lets the binder see the volumes' change before the claim's.
	nudgeDelay = 250 * time.Millisecond
)

// setClaimRef places a hold, or lifts it for nil. It fails if the volume has changed since it was read.
func (h *Holder) setClaimRef(ctx context.Context, volume *corev1.PersistentVolume, hold *corev1.ObjectReference) error {
	patch := []jsonpatch.Operation{jsonpatch.IfVersion(volume.ResourceVersion), jsonpatch.Add("/spec/claimRef", hold)}
	if engine.WithoutHold(volume).Spec.ClaimRef != nil {
		// The binding is undone, so its mark goes too: the volume has held no data.
		patch = append(patch, jsonpatch.Remove(jsonpatch.Pointer("metadata", "annotations", binder.AnnBoundByController)))
	}
	encoded, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = h.client.PersistentVolumes().Patch(ctx, volume.Name, types.JSONPatchType, encoded, metav1.PatchOptions{})
	return err
}

// askToLookAgain spares the claim the binder's pause. The scheduler follows volumes by itself.
func (h *Holder) askToLookAgain(ctx context.Context, claim *corev1.PersistentVolumeClaim) {
	if !h.isScheduled(ctx, claim) {
		h.nudges.AddAfter(types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}, nudgeDelay)
	}
}

// nudge changes the claim, which is what makes the binder look at it.
func (h *Holder) nudge(ctx context.Context, claim types.NamespacedName) error {
	if h.claims.Cached(claim.String()) == nil {
		return nil
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, nudgeAnnotation, time.Now().UTC().Format(time.RFC3339Nano))
	_, err := h.client.PersistentVolumeClaims(claim.Namespace).Patch(ctx, claim.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	// Without the nudge the claim only waits longer, so a refusal is not worth another try.
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		return nil
	}
	return err
}
