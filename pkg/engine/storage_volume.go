package engine

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	binder "k8s.io/component-helpers/storage/volume"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// judgeVolume decides whether the claim may name its volume: by ownership first, which no rule
// can override, and by the Tenant's grants for a volume that nobody owns. old is nil on creation.
func (v *evaluation) judgeVolume(claim, old *corev1.PersistentVolumeClaim) (ruling, error) {
	name := claim.Spec.VolumeName
	volume, err := v.state.Volume(v.ctx, name)
	if err != nil {
		return ruling{}, fmt.Errorf("reading PersistentVolume %q: %w", name, err)
	}
	v.trace.leaveUnconsulted(tenant.TopicVolumes, "rules are asked only about an existing volume that nobody owns")
	if volume == nil {
		return ruling{denial: deny(reviewv1.ReasonVolumeNotFound,
			"PersistentVolume %.253q does not exist; create it before the claim, or leave spec.volumeName out", name)}, nil
	}
	owner, labelled := volume.Labels[tenant.Label]
	switch {
	case labelled && owner == v.tenantName():
		return ruling{}, nil
	case labelled:
		return ruling{denial: deny(reviewv1.ReasonCrossTenantVolume,
			"PersistentVolume %q does not belong to Tenant %q, and no rule can grant it; name one of the Tenant's own volumes, or leave spec.volumeName out",
			name, v.tenantName()).withDetail("the volume's label %s is %q", tenant.Label, owner)}, nil
	case IsReservedFor(volume, claim) && old != nil && wasChosen(volume):
		// The binding guard lets the binder's choice of an unlabelled volume pass during an outage.
		refused, err := v.judgeChoice(v.ctx, v.tenancy, beforeChoice(volume), old)
		return ruling{denial: refused}, err
	case IsReservedFor(volume, claim):
		return ruling{}, nil
	case volume.DeletionTimestamp != nil:
		return ruling{denial: deny(reviewv1.ReasonVolumeDeleting, "PersistentVolume %q is being deleted; name another volume", name)}, nil
	}
	return v.judgeGrants(WithoutHold(volume)), nil
}

// IsReservedFor reports whether the volume's claimRef names the claim. A stale UID names nobody.
func IsReservedFor(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	return claim.Name != "" && binder.IsVolumeBoundToClaim(volume, claim)
}

func (v *evaluation) judgeGrants(volume *corev1.PersistentVolume) ruling {
	v.trace.leaveUnconsulted(tenant.TopicVolumes, "the rule lists no volumes")
	var last *block
	var lastRule reviewv1.RuleRef
	for b := range v.applicable(tenant.TopicVolumes, volume) {
		entry := slices.IndexFunc(b.selectors, func(s labels.Selector) bool { return s.Matches(labels.Set(volume.Labels)) })
		if entry < 0 {
			v.trace.skipped(b, reviewv1.StepMatch, func() string { return "no selector matches the volume's labels" })
			v.trace.confideVolume()
			continue
		}
		rule := b.ref(b.Volumes[entry].Name)
		v.trace.matched(rule, func() string { return fmt.Sprintf("storage.volumes[%d] matches the volume", entry) })
		if b.Action == tenant.ActionAudit {
			v.audit(rule)
		} else {
			last, lastRule = b, rule
		}
	}

	var refused *denial
	switch {
	case v.failure != nil:
		return ruling{denial: v.failure}
	case last == nil:
		refused = deny(reviewv1.ReasonVolumeNotGranted,
			"PersistentVolume %q belongs to no Tenant, and no rule of Tenant %q grants it; ask an administrator to label it %s=%s, or to add an allow rule",
			volume.Name, v.tenantName(), tenant.Label, v.tenantName())
	case last.Action == tenant.ActionDeny:
		refused = deny(reviewv1.ReasonVolumeDeniedByRule, "PersistentVolume %q is denied by %s%s", volume.Name, lastRule.DescribeIn(v.tenantName()),
			last.whyDenied("; name another volume, or ask an administrator")).by(lastRule)
	default:
		return ruling{grant: &lastRule}
	}
	return ruling{denial: refused.withDetail("the volume has the labels {%s} and %s", labels.Set(volume.Labels), describeClaimRef(volume.Spec.ClaimRef))}
}

func describeClaimRef(ref *corev1.ObjectReference) string {
	if ref == nil {
		return "no claimRef"
	}
	return fmt.Sprintf("the claimRef %q", ref.Namespace+"/"+ref.Name)
}
