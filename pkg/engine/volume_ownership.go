package engine

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	binder "k8s.io/component-helpers/storage/volume"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// Standing is how a volume's label relates to the claim that its claimRef names.
type Standing int

// The standings.
const (
	// InOrder needs nothing: the label agrees with the claim, or the volume is no Tenant's.
	InOrder Standing = iota
	// Unlabelled volumes should get the label of their claim's Tenant.
	Unlabelled
	// Mislabelled volumes are Bound to a claim of another Tenant, whose label they should get.
	Mislabelled
	// Contradicted volumes name a claim outside their Tenant that does not hold them. The label stays.
	Contradicted
	// Orphaned volumes have no label, and hold the data of a claim that is no Tenant's, or whose Tenant cannot be told. They
	// should get the FormerClaimAnnotation.
	Orphaned
	// Misbound volumes have no label, and the binder has chosen them for a claim that may not have them.
	Misbound
)

// Ownership is a volume's standing, and the Tenant of the namespace that its claimRef names.
type Ownership struct {
	Standing Standing
	Tenant   string
}

// NeedsLabel reports whether the volume should get the label of Tenant.
func (o Ownership) NeedsLabel() bool { return o.Standing == Unlabelled || o.Standing == Mislabelled }

// FormerClaim is the value of an orphaned volume's FormerClaimAnnotation.
func FormerClaim(volume *corev1.PersistentVolume) string {
	if ref := WithoutHold(volume).Spec.ClaimRef; ref != nil {
		return ref.Namespace + "/" + ref.Name
	}
	return "unknown"
}

// Ownership tells whether the volume's label should change. It reads the claim only if it must;
// if that fails, the result still names the Tenant.
func (e *Engine) Ownership(ctx context.Context, volume *corev1.PersistentVolume) (Ownership, error) {
	volume = WithoutHold(volume)
	if volume.Spec.ClaimRef == nil {
		// The binder's mark of an earlier choice cannot be told from that of its next.
		isMarked := metav1.HasLabel(volume.ObjectMeta, tenant.Label) || metav1.HasAnnotation(volume.ObjectMeta, FormerClaimAnnotation)
		if !isMarked && metav1.HasAnnotation(volume.ObjectMeta, binder.AnnBoundByController) {
			return Ownership{Standing: Orphaned}, nil
		}
		return Ownership{}, nil
	}
	target, err := e.resolve(ctx, volume.Spec.ClaimRef.Namespace)
	if err != nil {
		return Ownership{}, err
	}
	result := Ownership{Tenant: target.tenantName()}
	if owner, labelled := volume.Labels[tenant.Label]; labelled {
		result.Standing, err = e.standingOfLabelled(ctx, volume, owner, target)
	} else {
		result.Standing, err = e.standingOfUnlabelled(ctx, volume, target)
	}
	if result.Standing == Orphaned && metav1.HasAnnotation(volume.ObjectMeta, FormerClaimAnnotation) {
		result.Standing = InOrder
	}
	return result, err
}

func (e *Engine) standingOfLabelled(ctx context.Context, volume *corev1.PersistentVolume, owner string, target tenancy) (Standing, error) {
	// A namespace that is gone, or whose Tenant cannot be told, contradicts nothing.
	if target.isOf(owner) || target.unresolved != nil {
		return InOrder, nil
	}
	if target.isOutsideTenants() {
		return Contradicted, nil
	}
	claim, err := e.claimOf(ctx, volume)
	if err != nil {
		return InOrder, err
	}
	if claim != nil && volume.Spec.ClaimRef.UID != "" && claim.Status.Phase == corev1.ClaimBound && claim.Spec.VolumeName == volume.Name {
		return Mislabelled, nil
	}
	return Contradicted, nil
}

func (e *Engine) standingOfUnlabelled(ctx context.Context, volume *corev1.PersistentVolume, target tenancy) (Standing, error) {
	// A namespace that is older than the volume cannot be a later one of the same name.
	sameNamespace := target.namespace != nil && target.namespace.CreationTimestamp.Before(&volume.CreationTimestamp)
	if target.policy == nil {
		released := volume.Status.Phase == corev1.VolumeReleased || volume.Status.Phase == corev1.VolumeFailed
		if released && (target.unresolved != nil || !sameNamespace || wasChosen(volume)) {
			return Orphaned, nil
		}
		return InOrder, nil
	}
	if volume.Spec.ClaimRef.UID == "" {
		return Unlabelled, nil
	}
	claim, err := e.claimOf(ctx, volume)
	switch {
	case err != nil:
		return InOrder, err
	case claim == nil && !sameNamespace:
		return Orphaned, nil
	case !wasChosen(volume):
		return Unlabelled, nil
	case claim == nil:
		// During an outage the binder may have chosen the volume for a claim that never got it.
		if restricted, err := e.isRestricted(ctx, beforeChoice(volume)); restricted || err != nil {
			return Orphaned, err
		}
		return Unlabelled, nil
	}
	if refused, err := e.judgeChoice(ctx, target, beforeChoice(volume), claim); refused != nil || err != nil {
		return Misbound, err
	}
	return Unlabelled, nil
}

// claimOf returns the claim that the volume's claimRef names, or nil if that one is gone.
func (e *Engine) claimOf(ctx context.Context, volume *corev1.PersistentVolume) (*corev1.PersistentVolumeClaim, error) {
	ref := volume.Spec.ClaimRef
	claim, err := e.state.VolumeClaim(ctx, ref.Namespace, ref.Name)
	if err != nil {
		return nil, fmt.Errorf("reading the volume's claim: %w", err)
	}
	if claim == nil || !IsReservedFor(volume, claim) {
		return nil, nil
	}
	return claim, nil
}
