package labeller

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/claimcheck/claimcheck/internal/server/events"
	"github.com/claimcheck/claimcheck/internal/server/metrics"
	"github.com/claimcheck/claimcheck/internal/state/cluster"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// reconcile acts on the engine's finding, and reports whether to look again later.
func (l *Labeller) reconcile(ctx context.Context, name string) (again bool, _ error) {
	volume, err := l.live.State().Volume(ctx, name)
	if volume == nil {
		return false, err
	}
	sketch := cluster.Sketch(volume)
	if !l.covers(&sketch) {
		return false, nil
	}
	ownership, err := l.live.Ownership(ctx, volume, l.readClaim)
	if err != nil {
		return false, err
	}
	label := volume.Labels[tenant.Label]
	switch ownership.Standing {
	case engine.InOrder:
		l.remember(finding{sketch, ownership.Tenant})
		return false, nil
	case engine.Contradicted:
		if l.remember(finding{sketch, ownership.Tenant}) {
			metrics.LabelActions.WithLabelValues("contradicted").Inc()
			l.warn(volume, ownership.Tenant, "TenantLabelContradicted", fmt.Sprintf("the label %s is %q, but spec.claimRef names a claim in namespace %q, which is not that Tenant's; "+
				"correct the claimRef, or move the volume by changing the label", tenant.Label, label, sketch.ClaimNamespace))
		}
		// The binder marks the claim Bound last, and that changes nothing on the volume.
		return volume.Status.Phase == corev1.VolumeBound, nil
	}

	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"labels":{%q:%q}}}`, volume.ResourceVersion, tenant.Label, ownership.Tenant)
	_, err = l.client.PersistentVolumes().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	switch {
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		return true, nil
	case err != nil:
		return false, err
	case ownership.Standing == engine.Mislabelled:
		metrics.LabelActions.WithLabelValues("corrected").Inc()
		l.warn(volume, ownership.Tenant, "TenantLabelCorrected", fmt.Sprintf("changed the label %s from %q to %q, whose claim is Bound to the volume", tenant.Label, label, ownership.Tenant))
	default:
		metrics.LabelActions.WithLabelValues("labelled").Inc()
		klog.V(2).InfoS("Labelled a volume", "volume", name, "tenant", ownership.Tenant)
	}
	return false, nil
}

func (l *Labeller) readClaim(ctx context.Context, namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	if name == "" {
		return nil, nil
	}
	claim, err := l.client.PersistentVolumeClaims(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return claim, err
}

func (l *Labeller) warn(volume *corev1.PersistentVolume, tenantName, reason, message string) {
	klog.InfoS("A volume's label disagreed with its claimRef", "volume", volume.Name, "reason", reason, "message", message)
	l.events.Record(events.Event{
		Tenant: tenantName,
		Object: corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolume", Name: volume.Name, UID: volume.UID},
		Type:   corev1.EventTypeWarning, Reason: reason, Message: message,
	})
}
