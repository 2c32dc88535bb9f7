package engine

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// Standing is how a volume's label relates to the claim that its claimRef names.
type Standing int

// The standings.
const (
	// InOrder needs nothing: the label agrees with the claim, or nothing says whose the volume is.
	InOrder Standing = iota
	// Unlabelled volumes should get the label of their claim's Tenant.
	Unlabelled
	// Mislabelled volumes are Bound to a claim of another Tenant, whose label they should get.
	Mislabelled
	// Contradicted volumes name a claim outside their Tenant that does not hold them. The label stays.
	Contradicted
)

// Ownership is a volume's standing, and the Tenant of the namespace that its claimRef names.
type Ownership struct {
	Standing Standing
	Tenant   string
}

// ClaimReader reads a PersistentVolumeClaim, and returns nil if there is none.
type ClaimReader func(ctx context.Context, namespace, name string) (*corev1.PersistentVolumeClaim, error)

// Ownership tells whether the volume's label should change. It reads the claim only if it must;
// if that fails, the result still names the Tenant.
func (e *Engine) Ownership(ctx context.Context, volume *corev1.PersistentVolume, readClaim ClaimReader) (Ownership, error) {
	ref := volume.Spec.ClaimRef
	if ref == nil {
		return Ownership{}, nil
	}
	target, err := e.resolve(ctx, ref.Namespace)
	if err != nil {
		return Ownership{}, err
	}
	result := Ownership{Tenant: target.tenantName()}
	label, labelled := volume.Labels[tenant.Label]
	switch {
	case target.policy == nil:
		// A namespace that is gone, or in doubt, contradicts nothing.
		if labelled && target.doubt == nil {
			result.Standing = Contradicted
		}
		return result, nil
	case labelled && label == result.Tenant:
		return result, nil
	case !labelled && ref.UID == "":
		result.Standing = Unlabelled
		return result, nil
	}

	claim, err := readClaim(ctx, ref.Namespace, ref.Name)
	if err != nil {
		return result, err
	}
	named := claim != nil && IsReservedFor(volume, claim)
	switch {
	case !labelled && named:
		result.Standing = Unlabelled
	case labelled && named && ref.UID != "" && claim.Status.Phase == corev1.ClaimBound && claim.Spec.VolumeName == volume.Name:
		result.Standing = Mislabelled
	case labelled:
		result.Standing = Contradicted
	}
	return result, nil
}
