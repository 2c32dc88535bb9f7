// Package report holds what a command found, and writes it for people and for machines.
package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/claimcheck/claimcheck/internal/ask"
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
	// Missing is a claim that a Pod names, and that does not exist.
	Missing Outcome = "missing"

	// Limited is access that depends on who asks, or on what else the claim says.
	Limited Outcome = "limited"
	// Widened is access that an edit adds, or may add.
	Widened Outcome = "widened"
	// Planned is a change that has not been made, and Done one that has.
	Planned Outcome = "planned"
	Done    Outcome = "done"
	// People see these in place of Allowed. Programs find them in the outlook.
	stuck   Outcome = "stuck"
	waiting Outcome = "waiting"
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
	// Replicas is set if the result also stands for the same claim of the replicas after this one. It counts them all.
	Replicas int `json:"replicas,omitempty"`
	// Method is how a restore brings the claim's volume back.
	Method  string  `json:"method,omitempty"`
	Outcome Outcome `json:"outcome"`

	reviewv1.Verdict
	Classes []reviewv1.ClassVerdict `json:"classes,omitempty"`
	// Volume describes a volume that may be claimed.
	Volume *reviewv1.VolumeOption `json:"volume,omitempty"`
	// Names lists all that a result about several volumes or classes stands for.
	Names []string `json:"names,omitempty"`
	// Before is the decision under the rules as they are now.
	Before *reviewv1.Decision `json:"before,omitempty"`
	// Changes are what admission would change in the claim.
	Changes []string `json:"changes,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	// Fix is a command or a rule that would mend the fault.
	Fix string `json:"fix,omitempty"`
}

// Count is the number of claims that the result stands for.
func (r *Result) Count() int { return max(1, r.Replicas) }

// shown is the outcome for people.
func (r *Result) shown() Outcome {
	switch {
	case r.Outcome == Allowed && r.Outlook.Is(reviewv1.Stuck):
		return stuck
	case r.Outcome == Allowed && r.Outlook.Is(reviewv1.Waiting):
		return waiting
	default:
		return r.Outcome
	}
}

// IsFine reports whether the claim is allowed, and nothing is known to hold it up.
func (r *Result) IsFine() bool { return r.shown() == Allowed }

// cause is the reason for a denial, or else for an outlook that is not Ready.
func (r *Result) cause() string {
	if r.Outlook.Is(reviewv1.Stuck) || r.Outlook.Is(reviewv1.Waiting) {
		return string(r.Outlook.Reason)
	}
	return string(r.Reason)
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

// ControllerRefused is the note for a ResourceClaimTemplate that is denied for its claims' sake.
const ControllerRefused = "the template itself is allowed, but the claims that Kubernetes makes from it are not"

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
	// Totals counts the results by reason.
	Totals map[reviewv1.Reason]int `json:"totals,omitempty"`
	// Quotas are the limits that the claims count against.
	Quotas []ask.QuotaUse `json:"quotas,omitempty"`
	// NotChecked are objects that may make claims which claimcheck cannot foresee.
	NotChecked manifest.Problems `json:"notChecked,omitempty"`
	Errors     manifest.Problems `json:"errors,omitempty"`
	Notes      []string          `json:"notes,omitempty"`

	// Headline says what was looked at, such as "3 claims".
	Headline string `json:"-"`
	// FailOn is one of Thresholds.
	FailOn string `json:"-"`
	// TellsEveryOutlook has even a Ready one explained.
	TellsEveryOutlook bool `json:"-"`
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

// CountClaims gives "2 claims", with every replica counted, or "" for none.
func (r *Report) CountClaims() string {
	total := 0
	for i := range r.Results {
		total += r.Results[i].Count()
	}
	if total == 0 {
		return ""
	}
	return Count(total, "claim", "claims")
}

func (r *Report) summary() string {
	counts := map[Outcome]int{}
	for i := range r.Results {
		counts[r.Results[i].shown()] += r.Results[i].Count()
	}
	var parts []string
	for _, outcome := range []Outcome{Allowed, Limited, Passed, Planned, Done, Widened, waiting, stuck, Missing, Denied, Changed, Failed, Unknown} {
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
func (r *Result) explanation(evenIfReady bool) []string {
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
	if r.Outlook.Is(reviewv1.Unknown) {
		add("outlook unknown: ", r.Outlook.Message)
	} else if r.Outlook != nil && (evenIfReady || !r.Outlook.Is(reviewv1.Ready) || r.Outlook.Reason == reviewv1.OutlookDataSourceIgnored) {
		add("", r.Outlook.Message)
	}
	if r.Replicas > 1 {
		add("the same goes for ", Count(r.Replicas-1, "more replica", "more replicas"))
	}
	add("admission sets ", r.Changes...)
	for _, rule := range r.Audits {
		add("audited by ", rule.Describe())
	}
	add("note: ", r.Notes...)
	return lines
}

func (r *Report) totalsLine() string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(r.Totals)) {
		parts = append(parts, fmt.Sprintf("%d %s", r.Totals[reason], reason))
	}
	return "Faults: " + strings.Join(parts, ", ") + "."
}

// quotaLines say what each quota has, gains and allows.
func (r *Report) quotaLines() (lines []string) {
	for _, use := range r.Quotas {
		line := fmt.Sprintf("quota %s/%s: %s: %s used, %s added, %s allowed", use.Namespace, use.Name, use.Resource, &use.Used, &use.Added, &use.Hard)
		if !use.Refused.IsZero() {
			line += fmt.Sprintf("; %s more refused", &use.Refused)
		}
		lines = append(lines, line)
	}
	return lines
}
