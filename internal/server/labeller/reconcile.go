package labeller

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/claimcheck/claimcheck/internal/server/events"
	"github.com/claimcheck/claimcheck/internal/server/metrics"
	"github.com/claimcheck/claimcheck/internal/state/cluster"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// The binder marks a claim Bound last, and that changes nothing on the volume. So a volume whose
// standing depends on that is looked at again: soon at first, and then now and then.
const (
	firstRecheck = time.Second
	laterRecheck = time.Minute
)

// reconcile acts on the engine's finding.
func (l *Labeller) reconcile(ctx context.Context, name string) error {
	volume, err := l.live.State().Volume(ctx, name)
	if volume == nil {
		return err
	}
	sketch := cluster.Sketch(volume)
	if !l.covers(&sketch) {
		return nil
	}
	ownership, err := l.live.Ownership(ctx, volume)
	if err != nil {
		return err
	}
	label := volume.Labels[tenant.Label]
	switch ownership.Standing {
	case engine.Unlabelled:
		err = l.set(ctx, volume, "labels", tenant.Label, ownership.Tenant, "labelled")
	case engine.Mislabelled:
		if err = l.set(ctx, volume, "labels", tenant.Label, ownership.Tenant, "corrected"); err == nil {
			l.warn(volume, ownership.Tenant, "TenantLabelCorrected",
				fmt.Sprintf("changed the label %s from %q to %q, whose claim is Bound to the volume", tenant.Label, label, ownership.Tenant))
		}
	case engine.Orphaned:
		err = l.set(ctx, volume, "annotations", engine.FormerClaimAnnotation, engine.FormerClaim(volume), "marked")
	case engine.Contradicted, engine.Misbound, engine.InOrder:
		l.leave(volume, finding{sketch, ownership.Tenant}, ownership.Standing)
	}
	return err
}

// leave notes a volume that stays as it is.
func (l *Labeller) leave(volume *corev1.PersistentVolume, found finding, standing engine.Standing) {
	recheck := laterRecheck
	if l.remember(found) {
		recheck = firstRecheck
		if standing == engine.Contradicted {
			metrics.LabelActions.WithLabelValues("contradicted").Inc()
			l.warn(volume, found.tenant, "TenantLabelContradicted", fmt.Sprintf(
				"the label %s is %q, but spec.claimRef names a claim in namespace %q, which is not that Tenant's; correct the claimRef, or move the volume with `kubectl claimcheck move`",
				tenant.Label, volume.Labels[tenant.Label], found.sketch.ClaimNamespace))
		}
	}
	if standing != engine.InOrder && volume.Status.Phase == corev1.VolumeBound {
		l.suspects.AddAfter(volume.Name, recheck)
	}
}

// set writes one of the volume's labels or annotations, unless the volume has changed since it was judged.
func (l *Labeller) set(ctx context.Context, volume *corev1.PersistentVolume, field, key, value, action string) error {
	patch, err := json.Marshal(map[string]map[string]any{"metadata": {"resourceVersion": volume.ResourceVersion, field: map[string]string{key: value}}})
	if err != nil {
		return err
	}
	if _, err := l.client.Patch(ctx, volume.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return err
	}
	metrics.LabelActions.WithLabelValues(action).Inc()
	klog.V(2).InfoS("Recorded whose a volume is", "volume", volume.Name, key, value)
	return nil
}

func (l *Labeller) warn(volume *corev1.PersistentVolume, tenantName, reason, message string) {
	klog.InfoS("A volume's label disagreed with its claimRef", "volume", volume.Name, "reason", reason, "message", message)
	l.record(events.Event{
		Tenant: tenantName,
		Object: corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolume", Name: volume.Name, UID: volume.UID},
		Type:   corev1.EventTypeWarning, Reason: reason, Message: message,
	})
}
