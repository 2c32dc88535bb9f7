package engine

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// VolumeFault is something wrong with the ownership of an existing volume.
type VolumeFault string

// The faults.
const (
	FaultUnlabelled       VolumeFault = "Unlabelled"
	FaultEmptyLabel       VolumeFault = "EmptyLabel"
	FaultMissingTenant    VolumeFault = "MissingTenant"
	FaultContradictsClaim VolumeFault = "ContradictsClaim"
	FaultOpenToBinding    VolumeFault = "OpenToBinding"
	FaultHeld             VolumeFault = "Held"
)

// VolumeAudit is a volume's first fault, if it has one.
type VolumeAudit struct {
	Fault VolumeFault
	// Owner is the Tenant that the volume's claim shows it to belong to, if it shows that.
	Owner string
	// Restricted is set for a free, unlabelled volume that the binding guard keeps from some claims.
	Restricted bool
}

// AuditVolume finds no fault in an unlabelled volume that a namespace outside all Tenants holds.
func (e *Engine) AuditVolume(ctx context.Context, volume *corev1.PersistentVolume) (VolumeAudit, error) {
	ownership, err := e.Ownership(ctx, volume)
	if err != nil {
		return VolumeAudit{}, err
	}
	var audit VolumeAudit
	if ownership.NeedsLabel() {
		audit.Owner = ownership.Tenant
	}
	label, labelled := volume.Labels[tenant.Label]
	policy, err := e.state.Policy(ctx, label)
	if err != nil {
		return VolumeAudit{}, fmt.Errorf("reading the volume's Tenant: %w", err)
	}
	_, held := HeldFrom(volume)
	switch {
	case held:
		audit.Fault = FaultHeld
	case labelled && label == "":
		audit.Fault = FaultEmptyLabel
	case labelled && policy == nil:
		audit.Fault = FaultMissingTenant
	case labelled && ownership.Standing != InOrder:
		audit.Fault = FaultContradictsClaim
	case labelled && volume.Spec.ClaimRef == nil:
		audit.Fault = FaultOpenToBinding
	case volume.Spec.ClaimRef == nil:
		audit.Fault = FaultOpenToBinding
		audit.Restricted, err = e.isRestricted(ctx, volume)
	case !labelled:
		var holder tenancy
		holder, err = e.resolve(ctx, volume.Spec.ClaimRef.Namespace)
		if !holder.isOutsideTenants() {
			audit.Fault = FaultUnlabelled
		}
	}
	return audit, err
}
