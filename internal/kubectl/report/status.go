package report

import (
	"cmp"
	"slices"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// The exit statuses.
const (
	exitFailed     = 1
	ExitCannotTell = 2
)

// The values of --fail-on.
const (
	FailOnDenied    = "denied"
	FailOnStuck     = "stuck"
	FailOnUnchecked = "unchecked"
	FailOnWaiting   = "waiting"
)

// Thresholds are the values of --fail-on. Each includes those before it.
var Thresholds = []string{FailOnDenied, FailOnStuck, FailOnUnchecked, FailOnWaiting}

func (r *Report) failsOn(threshold string) bool {
	return slices.Index(Thresholds, cmp.Or(r.FailOn, FailOnStuck)) >= slices.Index(Thresholds, threshold)
}

// fails reports whether the result gives exit status 1.
func (r *Report) fails(result *Result) bool {
	return result.Outcome.isBad() ||
		r.failsOn(FailOnStuck) && (result.Outlook.Is(reviewv1.Stuck) || result.Outlook.LacksItsData()) ||
		r.failsOn(FailOnUnchecked) && result.Outlook.Is(reviewv1.Unknown) ||
		r.failsOn(FailOnWaiting) && result.Outlook.Is(reviewv1.Waiting)
}

// ExitStatus lets "could not tell" outrank a failure.
func (r *Report) ExitStatus() int {
	switch {
	case len(r.Errors) > 0 || slices.ContainsFunc(r.Results, func(result Result) bool { return result.Outcome == Unknown }):
		return ExitCannotTell
	case slices.ContainsFunc(r.Results, func(result Result) bool { return r.fails(&result) }) || r.failsOn(FailOnUnchecked) && len(r.NotChecked) > 0:
		return exitFailed
	default:
		return 0
	}
}
