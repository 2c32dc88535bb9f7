package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	binder "k8s.io/component-helpers/storage/volume"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// FormerClaimAnnotation marks an unlabelled volume that has held the data of a claim whose Tenant
// cannot be told. Its value is that claim's namespace and name.
const FormerClaimAnnotation = "claimcheck.dev/former-claim"

// MayBind reports whether Kubernetes may give the volume, which must be free or held, to the claim.
func (e *Engine) MayBind(ctx context.Context, volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) (bool, error) {
	target, err := e.resolve(ctx, claim.Namespace)
	if err != nil {
		return false, err
	}
	if metav1.HasLabel(volume.ObjectMeta, tenant.Label) {
		return !IsForeign(volume, target.tenantName()), nil
	}
	refused, err := e.judgeChoice(ctx, target, WithoutHold(volume), claim)
	return refused == nil && err == nil, err
}

// IsForeign reports whether the volume's label keeps it from the Tenant's claims. An empty name stands
// for the namespaces outside all Tenants, which may have no labelled volume.
func IsForeign(volume *corev1.PersistentVolume, tenantName string) bool {
	owner, labelled := volume.Labels[tenant.Label]
	return labelled && (owner == "" || owner != tenantName)
}

// judgeChoice decides whether a free, unlabelled volume may go to the claim. Nobody asks for that
// particular volume, so a grant counts only if it holds whoever asks.
func (e *Engine) judgeChoice(ctx context.Context, target tenancy, volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) (*denial, error) {
	if target.isOutsideTenants() || claim.Spec.VolumeName == volume.Name {
		return nil, nil
	}
	refused := deny(reviewv1.ReasonVolumeNotGranted,
		"PersistentVolume %q is not open to every claim of namespace %q; it goes only to one that may name it in spec.volumeName, or that it is reserved for",
		volume.Name, claim.Namespace)
	if wasUsed(volume) {
		return refused.withDetail("the volume has been bound before, and whose data it holds cannot be told"), nil
	}
	if pooled, err := e.isPooled(ctx, volume); !pooled || err != nil {
		return nil, err
	}
	refused.withDetail("a rule selects the volume, and no grant covers the claim whoever asks")
	if target.policy == nil {
		return refused, nil
	}

	naming := *claim
	naming.APIVersion, naming.Kind = "v1", "PersistentVolumeClaim"
	naming.Spec.VolumeName = volume.Name
	v := &evaluation{Engine: e, tenancy: target, ctx: ctx, judge: VolumeClaims}
	v.request = Request{Operation: admissionv1.Create, Namespace: claim.Namespace, Predicted: e.forecasts, byAnyone: true}
	v.show(&naming)
	if verdict, err := v.conclude(v.judgeGrants(volume)); err != nil || verdict.Allowed {
		return nil, err
	}
	return refused, nil
}

// wasUsed reports whether a volume without a claimRef may hold the data of an earlier claim.
// Kubernetes' annotations outlast the claimRef, so this holds even if claimcheck never saw that.
func wasUsed(volume *corev1.PersistentVolume) bool {
	provisioner := volume.Annotations[binder.AnnDynamicallyProvisioned]
	// The local static provisioner signs its empty disks in the same way.
	madeForAClaim := provisioner != "" && !strings.HasPrefix(provisioner, "local-volume-provisioner")
	return madeForAClaim || metav1.HasAnnotation(volume.ObjectMeta, FormerClaimAnnotation) || metav1.HasAnnotation(volume.ObjectMeta, binder.AnnBoundByController)
}

// wasChosen reports whether the binder or the scheduler, and not a person, has set the claimRef.
func wasChosen(volume *corev1.PersistentVolume) bool {
	ref := volume.Spec.ClaimRef
	return ref != nil && ref.UID != "" && metav1.HasAnnotation(volume.ObjectMeta, binder.AnnBoundByController)
}

// beforeChoice returns a chosen volume as it was while it was free.
func beforeChoice(volume *corev1.PersistentVolume) *corev1.PersistentVolume {
	free := withoutChoiceMark(volume)
	free.Spec.ClaimRef = nil
	free.Status.Phase = corev1.VolumeAvailable
	return free
}

func withoutChoiceMark(volume *corev1.PersistentVolume) *corev1.PersistentVolume {
	unmarked := *volume
	unmarked.Annotations = maps.Clone(volume.Annotations)
	delete(unmarked.Annotations, binder.AnnBoundByController)
	return &unmarked
}

// isPooled reports whether a rule of any Tenant or ClaimPolicy picks the volume by its labels.
func (e *Engine) isPooled(ctx context.Context, volume *corev1.PersistentVolume) (bool, error) {
	policies, err := e.state.Policies(ctx)
	if err != nil {
		return false, fmt.Errorf("listing Tenants: %w", err)
	}
	if slices.ContainsFunc(policies, func(p *Policy) bool { return picks(p.pools(), volume) }) {
		return true, nil
	}
	claimPolicies, err := e.state.ClaimPolicies(ctx)
	if err != nil {
		return false, fmt.Errorf("listing ClaimPolicies: %w", err)
	}
	return slices.ContainsFunc(claimPolicies.All(), func(p *ClaimPolicy) bool { return picks(p.pools(), volume) }), nil
}

// isRestricted reports whether a free, unlabelled volume is kept from some Tenants' plain claims.
func (e *Engine) isRestricted(ctx context.Context, volume *corev1.PersistentVolume) (bool, error) {
	if wasUsed(volume) {
		return true, nil
	}
	return e.isPooled(ctx, volume)
}
