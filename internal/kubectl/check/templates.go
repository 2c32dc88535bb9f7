package check

import (
	"context"
	"fmt"
	"maps"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// templateUse is the claims that new Pods will get from one ResourceClaimTemplate.
type templateUse struct {
	key   objectKey
	count int32
	// user is the first workload that uses it, and source its place.
	user   *workload.Workload
	source manifest.Source
}

// countTemplates notes the claims that a workload's Pods gain, and frees those that they lose.
func (r *run) countTemplates(ctx context.Context, w *workload.Workload, gained map[string]int64, source manifest.Source) error {
	used := w.ClaimsByTemplate()
	for _, name := range slices.Sorted(maps.Keys(gained)) {
		key := objectKey{kinds.ResourceClaimTemplate.Name, w.Namespace, name}
		if _, isUsed := used[name]; isUsed {
			if r.uses[key] == nil {
				r.uses[key] = &templateUse{key: key, user: w, source: source}
				r.usesInOrder = append(r.usesInOrder, r.uses[key])
			}
			r.uses[key].count = workload.AtMostInt32(int64(r.uses[key].count) + max(0, gained[name]))
		}
		if gained[name] >= 0 {
			continue
		}
		template, err := r.Cluster.Get(ctx, kinds.ResourceClaimTemplate, key.namespace, name)
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
		if template != nil {
			made, _ := claims.Of(template).Offspring(template)
			r.free(made, workload.AtMostInt32(-gained[name]))
		}
	}
	return nil
}

// newPodsUsing is the number of claims that the workloads will get from the template.
func (r *run) newPodsUsing(template engine.Object) int32 {
	if use := r.uses[keyOf(template)]; use != nil && !r.PolicyOnly {
		return use.count
	}
	return 0
}

// claimsFromStoredTemplates returns those that Pods will get from the templates that the input lacks.
func (r *run) claimsFromStoredTemplates(ctx context.Context) (found []claim, _ error) {
	for _, use := range r.usesInOrder {
		if r.written[use.key] != nil {
			continue
		}
		template, err := r.read(ctx, kinds.ResourceClaimTemplate, use.key.namespace, use.key.name)
		switch {
		case err != nil && !apierrors.IsForbidden(err):
			return nil, err
		case template != nil:
			found = append(found, withReplicas([]claim{fromTemplate(template, use.user, use.count, use.source)})...)
		case err != nil || r.PolicyOnly || !r.Cluster.Knows(kinds.ResourceClaimTemplate):
			r.report.NotChecked = append(r.report.NotChecked, manifest.Problem{Source: use.source, Message: fmt.Sprintf(
				"%s: its Pods get claims from ResourceClaimTemplate %q, which is not in the input and was not found", use.user.Owner, use.key.name)})
		default:
			r.reportMissing(use.key, use.user.Owner, use.source, createIt)
		}
	}
	return found, nil
}

func fromTemplate(template engine.Object, user *workload.Workload, count int32, source manifest.Source) claim {
	return claim{Claim: user.FromStored(template.(*resourcev1.ResourceClaimTemplate), count), source: source, count: 1}
}

const createIt = "it does not exist, and nothing makes it; create it, or correct the name"

func (r *run) reportMissing(key objectKey, owner string, source manifest.Source, advice string) {
	result := report.Result{Kind: key.kind, Namespace: key.namespace, Name: key.name, Owner: owner, Source: source, Outcome: report.Missing}
	result.Outlook = &reviewv1.Outlook{State: reviewv1.Stuck, Reason: reviewv1.OutlookClaimMissing, Message: advice}
	r.report.Results = append(r.report.Results, result)
}
