package webhook

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/claimcheck/claimcheck/internal/server/holds"
	"github.com/claimcheck/claimcheck/internal/server/jsonpatch"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

func (w *webhooks) volume(ctx context.Context, s stage, r *request) (answer, error) {
	if r.OldObject == nil {
		return answer{Verdict: allowed}, nil
	}
	volume := r.Object.(*corev1.PersistentVolume)
	result, err := w.Confirmed.VolumeChange(ctx, s.runs, engine.VolumeUpdate{User: r.UserInfo, Volume: volume, Old: r.OldObject.(*corev1.PersistentVolume)})
	if err != nil {
		return answer{}, err
	}
	a := answer{Verdict: result.Verdict}
	if result.Warning != "" {
		a.warnings = []string{result.Warning}
	}
	if s.runs == engine.Mutate {
		a.patch = volumePatch(volume, &result)
	}
	if ref := volume.Spec.ClaimRef; !result.Allowed && ref != nil && w.Holder != nil && r.takesEffect(s) {
		w.Holder.Refused(holds.Refusal{Volume: volume.Name, Claim: types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}, UID: ref.UID, Tenant: result.Tenant})
	}
	return a, nil
}

func volumePatch(volume *corev1.PersistentVolume, result *engine.VolumeResult) (patch []jsonpatch.Operation) {
	if result.Disowned {
		patch = append(patch, jsonpatch.Remove(jsonpatch.Pointer("metadata", "labels", tenant.Label)))
	}
	if result.Owner != "" {
		patch = append(patch, setMetadata("labels", volume.Labels, tenant.Label, result.Owner))
	}
	if result.FormerClaim != "" {
		patch = append(patch, setMetadata("annotations", volume.Annotations, engine.FormerClaimAnnotation, result.FormerClaim))
	}
	return patch
}

func setMetadata(field string, present map[string]string, key, value string) jsonpatch.Operation {
	if len(present) == 0 {
		return jsonpatch.Add(jsonpatch.Pointer("metadata", field), map[string]string{key: value})
	}
	return jsonpatch.Add(jsonpatch.Pointer("metadata", field, key), value)
}

// tellHolder passes on the two verdicts on a PersistentVolumeClaim that bear on holds.
func (w *webhooks) tellHolder(ctx context.Context, s stage, r *request, verdict *reviewv1.Verdict) {
	claim, isVolumeClaim := r.Object.(*corev1.PersistentVolumeClaim)
	switch {
	case !isVolumeClaim || w.Holder == nil || !r.takesEffect(s):
	case r.OldObject == nil && verdict.Allowed:
		w.Holder.MakeWay(ctx, claim)
	case r.OldObject != nil && verdict.Reason == reviewv1.ReasonVolumeNotGranted:
		w.Holder.Refused(holds.Refusal{
			Volume: claim.Spec.VolumeName, Claim: types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}, UID: claim.UID, Tenant: verdict.Tenant, OnClaim: true,
		})
	}
}
