package engine

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// VolumeUpdate is a request to update a PersistentVolume.
type VolumeUpdate struct {
	User        authenticationv1.UserInfo
	Volume, Old *corev1.PersistentVolume
}

// VolumeResult is the binding guard's answer to a VolumeUpdate.
type VolumeResult struct {
	reviewv1.Verdict
	// Owner is the Tenant whose label the volume should get with this update.
	Owner string
	// Disowned is set if the volume is handed to a claim outside all Tenants, and loses its label.
	Disowned bool
	// FormerClaim is set if the volume should get the FormerClaimAnnotation with this update.
	FormerClaim string
	Warning     string
}

// VolumeChange is the binding guard. It refuses to point a volume's claimRef at a claim that may not
// have it: Kubernetes would otherwise bind any claim that fits to another Tenant's retained data.
func (e *Engine) VolumeChange(ctx context.Context, stages Stage, update VolumeUpdate) (VolumeResult, error) {
	update.Volume, update.Old = WithoutHold(update.Volume), WithoutHold(update.Old)
	if refused, err := e.judgeRelabelling(ctx, &update); refused != nil || err != nil {
		return VolumeResult{Verdict: refused.verdict()}, err
	}
	if sameClaim(update.Volume.Spec.ClaimRef, update.Old.Spec.ClaimRef) {
		return VolumeResult{Verdict: allowed()}, nil
	}
	mayHandOver := isNamed(&update.User, e.options.HandoverUsers, e.options.HandoverGroups)
	if owner, labelled := update.Volume.Labels[tenant.Label]; labelled {
		return e.guardLabelled(ctx, stages, update.Volume, owner, mayHandOver)
	}
	// Replacing a volume with a manifest that lacks the label must not give it away.
	if owner, labelled := update.Old.Labels[tenant.Label]; labelled && !mayHandOver {
		return e.guardLabelled(ctx, stages, update.Volume, owner, false)
	}
	return e.guardUnlabelled(ctx, &update, mayHandOver)
}

// judgeRelabelling holds Capsule's controller to the labels that the labeller would give. It labels
// from the claimRef's namespace alone, whose name another Tenant may have taken since.
func (e *Engine) judgeRelabelling(ctx context.Context, update *VolumeUpdate) (*denial, error) {
	before, had := update.Old.Labels[tenant.Label]
	after, has := update.Volume.Labels[tenant.Label]
	if !e.isController(&update.User) || had == has && before == after {
		return nil, nil
	}
	ownership, err := e.Ownership(ctx, update.Old)
	if err != nil || ownership.NeedsLabel() && ownership.Tenant == after {
		return nil, err
	}
	return deny(reviewv1.ReasonCrossTenantVolume,
		"no claim shows that PersistentVolume %q belongs to the Tenant of its claimRef's namespace, so only an administrator may change its label %s",
		update.Volume.Name, tenant.Label).withDetail("Capsule's controller would change the label from %q to %q", before, after), nil
}

func (e *Engine) guardLabelled(ctx context.Context, stages Stage, volume *corev1.PersistentVolume, owner string, mayHandOver bool) (VolumeResult, error) {
	result := VolumeResult{Verdict: allowed()}
	ref := volume.Spec.ClaimRef
	if ref == nil {
		if stages.includes(Validate) {
			result.Warning = fmt.Sprintf("PersistentVolume %q is now Available to any claim of its Tenant; "+
				"to keep it for one, reserve it by setting spec.claimRef to that claim's namespace and name", volume.Name)
		}
		return result, nil
	}
	target, err := e.resolve(ctx, ref.Namespace)
	if err != nil {
		return VolumeResult{}, err
	}
	switch {
	case target.isOf(owner):
	case stages.includes(Mutate) && target.unresolved == nil && mayHandOver:
		result.Owner, result.Disowned = target.tenantName(), target.isOutsideTenants()
	case stages.includes(Validate):
		result.Verdict = deny(reviewv1.ReasonCrossTenantVolume,
			"PersistentVolume %q does not belong to the Tenant of namespace %q, so its claimRef cannot name a claim there; an administrator can move it with `kubectl claimcheck move`",
			volume.Name, ref.Namespace).withDetail("the volume's label %s is %q", tenant.Label, owner).verdict()
	}
	result.Tenant = target.tenantName()
	return result, nil
}

// guardUnlabelled judges the binder's choice. It also records whose the volume is in the same
// write, since the labeller may come too late to see the claim, or the claimRef that is replaced.
func (e *Engine) guardUnlabelled(ctx context.Context, update *VolumeUpdate, mayHandOver bool) (VolumeResult, error) {
	result := VolumeResult{Verdict: allowed()}
	left := update.Old.Spec.ClaimRef
	if left == nil && wasChosen(update.Volume) {
		if verdict, err := e.judgeChosen(ctx, update); err != nil || !verdict.Allowed {
			return VolumeResult{Verdict: verdict}, err
		}
	}
	if left != nil && left.UID != "" && !mayHandOver {
		past, err := e.Ownership(ctx, update.Old)
		if err != nil {
			return VolumeResult{}, err
		}
		if past.NeedsLabel() && e.options.LabelsVolumes {
			result.Owner = past.Tenant
		} else if past.NeedsLabel() || past.Standing == Orphaned {
			result.FormerClaim = FormerClaim(update.Old)
		}
	}
	if result.Owner == "" && e.options.LabelsVolumes {
		// This claimRef has been judged above, or is a person's wish.
		next, err := e.Ownership(ctx, withoutChoiceMark(update.Volume))
		if err != nil {
			return VolumeResult{}, err
		}
		if next.NeedsLabel() {
			result.Owner = next.Tenant
		}
	}
	return result, nil
}

func (e *Engine) judgeChosen(ctx context.Context, update *VolumeUpdate) (reviewv1.Verdict, error) {
	ref := update.Volume.Spec.ClaimRef
	target, err := e.resolve(ctx, ref.Namespace)
	if err != nil || target.isOutsideTenants() {
		return allowed(), err
	}
	claim, err := e.claimOf(ctx, update.Volume)
	if err != nil {
		return reviewv1.Verdict{}, err
	}
	if claim == nil {
		// The claim has just been deleted, and binding to it would release the volume.
		claim = &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name}}
	}
	refused, err := e.judgeChoice(ctx, target, update.Old, claim)
	verdict := refused.verdict()
	verdict.Tenant = target.tenantName()
	return verdict, err
}

// sameClaim counts a new UID as a new claim: adding it is how the binder completes a reservation.
func sameClaim(a, b *corev1.ObjectReference) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Namespace == b.Namespace && a.Name == b.Name && a.UID == b.UID
}
