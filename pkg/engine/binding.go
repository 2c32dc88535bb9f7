package engine

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// BindingResult is the binding guard's answer to an update of a PersistentVolume.
type BindingResult struct {
	reviewv1.Verdict
	// Relabel is set if the volume is handed over. It points at the new label, or at "" if the
	// claim is no Tenant's and the label goes.
	Relabel *string
	Warning string
}

// Binding refuses to point a labelled volume's claimRef at a claim outside its Tenant. Kubernetes
// would otherwise bind any claim that fits to another Tenant's retained data.
func (e *Engine) Binding(ctx context.Context, stages Stage, user authenticationv1.UserInfo, volume, old *corev1.PersistentVolume) (BindingResult, error) {
	result := BindingResult{Verdict: allowed()}
	owner, labelled := volume.Labels[tenant.Label]
	mayHandOver := isNamed(&user, e.options.HandoverUsers, e.options.HandoverGroups)
	// Replacing a volume with a manifest that lacks the label must not give it away.
	if !labelled && !mayHandOver {
		owner, labelled = old.Labels[tenant.Label]
	}
	ref := volume.Spec.ClaimRef
	if !labelled || sameClaim(ref, old.Spec.ClaimRef) {
		return result, nil
	}
	if ref == nil {
		result.Warning = fmt.Sprintf("PersistentVolume %q is now Available, and the binder may offer it to claims that cannot have it, which delays them; "+
			"better reserve it by setting spec.claimRef to the namespace and name of its next claim", volume.Name)
		return result, nil
	}
	target, err := e.resolve(ctx, ref.Namespace)
	if err != nil {
		return BindingResult{}, err
	}
	result.Tenant = target.tenantName()
	switch {
	case target.policy != nil && target.tenantName() == owner:
	case stages&Mutate != 0 && target.doubt == nil && mayHandOver:
		result.Relabel = new(target.tenantName())
	case stages&Validate != 0:
		result.Verdict = deny(reviewv1.ReasonCrossTenantVolume,
			"PersistentVolume %q does not belong to the Tenant of namespace %q, so its claimRef cannot name a claim there; to move it, first change its label %s",
			volume.Name, ref.Namespace, tenant.Label).withDetail("the volume's label %s is %q", tenant.Label, owner).verdict()
	}
	return result, nil
}

// sameClaim counts a new UID as a new claim: adding it is how the binder completes a reservation.
func sameClaim(a, b *corev1.ObjectReference) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Namespace == b.Namespace && a.Name == b.Name && a.UID == b.UID
}
