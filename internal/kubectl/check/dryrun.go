package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/claimcheck/claimcheck/internal/ask"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// Parts of the refusals that the review has judged better than a dry run can: it asks as the right
// subject, counts the whole deploy, and assumes the objects of the input.
var (
	alwaysForecast = []string{`.claimcheck.dev" denied the request`, "exceeded quota: ", "status unknown for quota"}
	// These are believed, unless the input changes what they rest on.
	forecastFromInput = []string{"usage per PersistentVolumeClaim", "can be resized", resourcev1.DRAAdminNamespaceLabelKey}
)

// dryRun has the cluster judge the requests that come as far as the quota, which is its last step.
// It reports whether any is refused.
func (r *run) dryRun(ctx context.Context, applications []*application) (refused bool) {
	if !r.ServerDryRun || r.PolicyOnly {
		return false
	}
	reaching := slices.DeleteFunc(slices.Clone(applications), func(a *application) bool {
		// The cluster would refuse a partial claim for what its controller has yet to fill in.
		return a.err != nil || a.unserved != nil || a.earlier != nil || a.Partial || a.request.PolicyOnly || !a.request.Answer.Allowed && a.request.Answer.Reason != reviewv1.ReasonQuotaExceeded
	})
	if r.Subject.NamesSubject() && len(reaching) > 0 {
		r.report.Note("no server-side dry run was made, since it would be yours and not the subject's; use --as for that")
		return false
	}
	failures := ask.Each(reaching, r.Progress, func(a *application) error {
		refusal, err := r.Cluster.DryRun(ctx, a.request.Object, a.request.Update)
		if !r.isForecast(refusal) {
			a.refusal = refusal
		}
		return err
	})
	for i, a := range reaching {
		refused = refused || a.refusal != ""
		if err := failures[i]; err != nil && !errors.Is(err, ask.ErrMayNotDryRun) {
			a.err = fmt.Errorf("the server-side dry run failed; --server-dry-run=false leaves it out: %w", err)
		}
	}
	if slices.Contains(failures, ask.ErrMayNotDryRun) {
		r.report.Note("where you may not write claims, no server-side dry run was made, so other webhooks and policies were not asked")
	}
	return refused
}

func (r *run) isForecast(refusal string) bool {
	isPart := func(part string) bool { return strings.Contains(refusal, part) }
	return slices.ContainsFunc(alwaysForecast, isPart) || !r.input.isEmpty() && slices.ContainsFunc(forecastFromInput, isPart)
}
