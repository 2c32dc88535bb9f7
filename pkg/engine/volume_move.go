package engine

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	binder "k8s.io/component-helpers/storage/volume"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// Move returns the volume as it must be stored to go to that claim and no other: with the label of
// the claim's Tenant, and reserved. It fails for a volume that a claim holds.
func (e *Engine) Move(ctx context.Context, volume *corev1.PersistentVolume, namespace, claimName string) (*corev1.PersistentVolume, error) {
	target, err := e.resolve(ctx, namespace)
	if err != nil {
		return nil, err
	}
	if target.unresolved != nil {
		return nil, errors.New(target.unresolved.message)
	}
	if err := e.checkMovable(ctx, WithoutHold(volume), target, claimName); err != nil {
		return nil, fmt.Errorf("PersistentVolume %q %w", volume.Name, err)
	}
	moved := volume.DeepCopy()
	// Without a UID, the binder can never take the volume for one whose claim is gone, and reclaim it.
	moved.Spec.ClaimRef = &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: namespace, Name: claimName}
	// With this mark, the binder would drop the reservation if the claim bound elsewhere.
	delete(moved.Annotations, binder.AnnBoundByController)
	if target.policy != nil {
		metav1.SetMetaDataLabel(&moved.ObjectMeta, tenant.Label, target.tenantName())
	} else if wasUsed(volume) {
		metav1.SetMetaDataAnnotation(&moved.ObjectMeta, FormerClaimAnnotation, FormerClaim(volume))
	}
	return moved, nil
}

func (e *Engine) checkMovable(ctx context.Context, volume *corev1.PersistentVolume, target tenancy, claimName string) error {
	ref := volume.Spec.ClaimRef
	wasBound := ref != nil && ref.UID != ""
	var holder *corev1.PersistentVolumeClaim
	if ref != nil {
		var err error
		if holder, err = e.claimOf(ctx, volume); err != nil {
			return fmt.Errorf("may be in use: %w", err)
		}
	}
	switch {
	case ref != nil && (holder != nil && wasBound || volume.Status.Phase == corev1.VolumeBound):
		return fmt.Errorf("is Bound to the claim %s/%s; set its reclaim policy to Retain, delete that claim, and wait until it is Released", ref.Namespace, ref.Name)
	case holder != nil && (holder.Namespace != target.namespace.Name || holder.Name != claimName):
		return fmt.Errorf("is reserved for the claim %s/%s, which exists; delete that claim first", ref.Namespace, ref.Name)
	case volume.DeletionTimestamp != nil:
		return errors.New("is being deleted")
	case wasBound && volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimRetain:
		return fmt.Errorf("has the reclaim policy %s, so its data may be gone already", volume.Spec.PersistentVolumeReclaimPolicy)
	case target.isOutsideTenants() && metav1.HasLabel(volume.ObjectMeta, tenant.Label):
		return fmt.Errorf("is a Tenant's, and namespace %q is in none; to take it out of all Tenants, first remove its label %s", target.namespace.Name, tenant.Label)
	}
	return nil
}
