package restore

import (
	"context"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/kinds"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// capsuleQuotaLabel marks a quota that Capsule makes as soon as its namespace exists.
const capsuleQuotaLabel = "capsule.clastix.io/resource-quota"

var unlimited = resource.MustParse("1E")

// Assume is for an ask.Deploy. Velero restores quotas and limit ranges after the claims, so they
// refuse none of those. The quotas count them all the same, against the claims that workloads then make.
func (p *Predictor) Assume(_ context.Context, namespace string, questions []*ask.Pending) (*reviewv1.Assumptions, error) {
	assume := claims.Assumptions(&p.created, namespace, ask.ObjectsOf(questions)...)
	switch questions[0].Phase {
	case "":
		return assume, nil
	case kinds.PersistentVolumeClaim.Name:
		// ClaimPolicies come after these claims, but before those for devices.
		assume.ClaimPolicies = nil
	}
	assume.LimitRanges = nil
	for i := range assume.ResourceQuotas {
		if quota := &assume.ResourceQuotas[i]; !metav1.HasLabel(quota.ObjectMeta, capsuleQuotaLabel) {
			quota.Spec.Hard = maps.Clone(quota.Spec.Hard)
			for name := range quota.Spec.Hard {
				quota.Spec.Hard[name] = unlimited
			}
		}
	}
	return assume, nil
}

// SettleQuotas gives the restored quotas their real limits back, and notes those that the restore overfills.
func (f *Preflight) SettleQuotas(uses []ask.QuotaUse) {
	for i := range uses {
		use := &uses[i]
		restored := f.predictor.created.Quotas[use.Namespace][use.Name]
		if restored == nil {
			continue
		}
		use.Hard = restored.Spec.Hard[use.Resource]
		total := use.Used.DeepCopy()
		total.Add(use.Added)
		if total.Cmp(use.Hard) > 0 {
			f.Notes = append(f.Notes, fmt.Sprintf(
				"Velero restores the quota %s/%s after the claims, so it refuses none of them; it is then over its limit on %s, and refuses any further claim",
				use.Namespace, use.Name, use.Resource))
		}
	}
}
