// Package report holds what a command found, and writes it for people and for machines.
package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// Outcome sums a result up.
type Outcome string

// The outcomes.
const (
	Allowed Outcome = "allowed"
	Denied  Outcome = "denied"
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Fault   Outcome = "fault"
	// Changed is a denial that was one before, for another reason.
	Changed Outcome = "changed"
	// Unknown means that claimcheck could not tell. The message says why.
	Unknown Outcome = "unknown"
)

func (o Outcome) isBad() bool { return o == Denied || o == Failed || o == Fault }

// Result is about one claim, class, volume or test case.
type Result struct {
	Kind      string          `json:"kind"`
	Namespace string          `json:"namespace,omitempty"`
	Name      string          `json:"name"`
	Source    manifest.Source `json:"source,omitzero"`
	// Owner is the workload that implies the claim, as "Kind/name".
	Owner string `json:"owner,omitempty"`
	// Method is how a restore brings the claim's volume back.
	Method  string  `json:"method,omitempty"`
	Outcome Outcome `json:"outcome"`

	reviewv1.Verdict
	Classes []reviewv1.ClassVerdict `json:"classes,omitempty"`
	// Before is the decision under the Tenant as it is now.
	Before *reviewv1.Decision `json:"before,omitempty"`
	// Changes are what admission would change in the claim.
	Changes []string `json:"changes,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	// Fix is a command or a rule that would mend the fault.
	Fix string `json:"fix,omitempty"`
}

// Conclude sets the verdict, or the error that took its place.
func (r *Result) Conclude(verdict reviewv1.Verdict, err error) {
	switch {
	case err != nil:
		r.Verdict, r.Outcome = reviewv1.Verdict{Decision: reviewv1.Decision{Message: err.Error()}}, Unknown
	case verdict.Allowed:
		r.Verdict, r.Outcome = verdict, Allowed
	default:
		r.Verdict, r.Outcome = verdict, Denied
	}
}

// OutsideTenants is the note for a namespace whose claims no policy judges.
const OutsideTenants = "namespace %q is in no Tenant, so no policy applies there"

// IsOutsideTenants reports whether a claim is allowed only because no policy applies to it.
func (r *Result) IsOutsideTenants() bool { return r.Outcome == Allowed && r.Tenant == "" }

// NoteIfOutsideTenants keeps a forgotten namespace from passing for a claim that policy allows.
func (r *Result) NoteIfOutsideTenants() {
	if r.IsOutsideTenants() {
		r.Note(OutsideTenants, r.Namespace)
	}
}

// Note adds a note.
func (r *Result) Note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// fullName is "namespace/name", or the name alone.
func (r *Result) fullName() string { return strings.TrimPrefix(r.Namespace+"/"+r.Name, "/") }

// Report is the output of one command.
type Report struct {
	Results []Result `json:"results"`
	// NotChecked are objects that may make claims which claimcheck cannot foresee.
	NotChecked manifest.Problems `json:"notChecked,omitempty"`
	Errors     manifest.Problems `json:"errors,omitempty"`
	Notes      []string          `json:"notes,omitempty"`

	// Headline says what was looked at, such as "3 claims".
	Headline string `json:"-"`
}

// Note adds a note.
func (r *Report) Note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// Count gives "1 claim" or "2 claims".
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// The exit statuses.
const (
	exitDenied     = 1
	ExitCannotTell = 2
)

// ExitStatus lets "could not tell" outrank a denial.
func (r *Report) ExitStatus() int {
	switch {
	case len(r.Errors) > 0 || slices.ContainsFunc(r.Results, func(result Result) bool { return result.Outcome == Unknown }):
		return ExitCannotTell
	case slices.ContainsFunc(r.Results, func(result Result) bool { return result.Outcome.isBad() }):
		return exitDenied
	default:
		return 0
	}
}

func (r *Report) summary() string {
	counts := map[Outcome]int{}
	for i := range r.Results {
		counts[r.Results[i].Outcome]++
	}
	var parts []string
	for _, outcome := range []Outcome{Allowed, Passed, Denied, Changed, Failed, Unknown} {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprint(counts[outcome], " ", outcome))
		}
	}
	if counts[Fault] > 0 {
		parts = append(parts, Count(counts[Fault], "fault", "faults"))
	}
	if len(r.NotChecked) > 0 {
		parts = append(parts, Count(len(r.NotChecked), "other object", "other objects")+" not checked")
	}
	if len(r.Errors) > 0 {
		parts = append(parts, Count(len(r.Errors), "error", "errors"))
	}
	return strings.TrimSuffix(r.Headline+": "+strings.Join(parts, ", "), ": ") + "."
}

// describe gives "allowed", or the reason.
func describe(decision *reviewv1.Decision) string {
	if decision.Allowed {
		return string(Allowed)
	}
	return string(decision.Reason)
}

// explanation is everything to say about a result, a line at a time.
func (r *Result) explanation() []string {
	var lines []string
	add := func(prefix string, texts ...string) {
		for _, text := range texts {
			if text != "" {
				lines = append(lines, prefix+text)
			}
		}
	}
	add("", r.Message)
	add("detail: ", r.Detail)
	add("admission sets ", r.Changes...)
	for _, rule := range r.Audits {
		add("audited by ", rule.Describe())
	}
	add("note: ", r.Notes...)
	return lines
}
