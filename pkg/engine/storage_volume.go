package engine

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// judgeVolume decides whether the claim may name its volume: by ownership first, which no rule
// can override, and by the Tenant's grants for a volume that nobody owns.
func (v *evaluation) judgeVolume(claim *corev1.PersistentVolumeClaim) (reviewv1.Verdict, error) {
	name := claim.Spec.VolumeName
	volume, err := v.state.Volume(v.ctx, name)
	if err != nil {
		return reviewv1.Verdict{}, fmt.Errorf("reading PersistentVolume %q: %w", name, err)
	}
	v.leaveUnconsulted(tenant.TopicVolumes, "rules are asked only about an existing volume that nobody owns")
	if volume == nil {
		return deny(reviewv1.ReasonVolumeNotFound,
			"PersistentVolume %.253q does not exist; create it before the claim, or leave spec.volumeName out", name).verdict(), nil
	}
	owner, labelled := volume.Labels[tenant.Label]
	switch {
	case labelled && owner == v.tenantName():
		return allowed(), nil
	case labelled:
		return deny(reviewv1.ReasonCrossTenantVolume,
			"PersistentVolume %q does not belong to Tenant %q, and no rule can grant it; name one of the Tenant's own volumes, or leave spec.volumeName out",
			name, v.tenantName()).withDetail("the volume's label %s is %q", tenant.Label, owner).verdict(), nil
	case IsReservedFor(volume, claim):
		return allowed(), nil
	case volume.DeletionTimestamp != nil:
		return deny(reviewv1.ReasonVolumeDeleting, "PersistentVolume %q is being deleted; name another volume", name).verdict(), nil
	}
	return v.judgeGrants(claim, volume)
}

// IsReservedFor reports whether the volume's claimRef names the claim. A stale UID names nobody.
func IsReservedFor(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	ref := volume.Spec.ClaimRef
	return ref != nil && claim.Name != "" && ref.Namespace == claim.Namespace && ref.Name == claim.Name && (ref.UID == "" || ref.UID == claim.UID)
}

func (v *evaluation) judgeGrants(claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) (reviewv1.Verdict, error) {
	v.show("persistentvolumeclaims", claim, volume)
	v.leaveUnconsulted(tenant.TopicVolumes, "the rule lists no volumes")
	blocks, failure, err := v.applicable(tenant.TopicVolumes, make([]*block, 0, 8))
	if err != nil {
		return reviewv1.Verdict{}, err
	}
	var last *reviewv1.RuleRef
	for _, b := range blocks {
		entry := slices.IndexFunc(b.selectors, func(s labels.Selector) bool { return s.Matches(labels.Set(volume.Labels)) })
		if entry < 0 {
			v.note(b, reviewv1.StepMatch, false, func() string { return "no selector matches the volume's labels" })
			continue
		}
		rule := b.ref(b.Volumes[entry].Name)
		v.note(b, reviewv1.StepMatch, true, func() string { return fmt.Sprintf("storage.volumes[%d] matches the volume", entry) })
		if v.request.Trace {
			v.trace[len(v.trace)-1].Name = rule.Name
		}
		if b.Action == tenant.ActionAudit {
			v.audit(rule)
		} else {
			last = &rule
		}
	}

	var refused *denial
	switch {
	case failure != nil:
		return failure.verdict(), nil
	case last == nil:
		refused = deny(reviewv1.ReasonVolumeNotGranted,
			"PersistentVolume %q belongs to no Tenant, and no rule of Tenant %q grants it; ask an administrator to label it %s=%s, or to add an allow rule",
			volume.Name, v.tenantName(), tenant.Label, v.tenantName())
	case last.Action == tenant.ActionDeny:
		refused = deny(reviewv1.ReasonVolumeDeniedByRule, "PersistentVolume %q is denied by %s of Tenant %q; name another volume, or ask an administrator",
			volume.Name, last.Describe(), v.tenantName()).by(*last)
	default:
		return reviewv1.Verdict{Decision: reviewv1.Decision{Allowed: true, Rule: last}}, nil
	}
	return refused.withDetail("the volume has the labels {%s} and %s", labels.Set(volume.Labels), describeClaimRef(volume.Spec.ClaimRef)).verdict(), nil
}

func describeClaimRef(ref *corev1.ObjectReference) string {
	if ref == nil {
		return "no claimRef"
	}
	return fmt.Sprintf("the claimRef %q", ref.Namespace+"/"+ref.Name)
}
