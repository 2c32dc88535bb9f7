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
	for _, outcome := range []Outcome{Allowed, Limited, Passed, Planned, Done, Widened, waiting, stuck, empty, Missing, Denied, Changed, Failed, Unknown} {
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

// FirstOf lists that many names at most, and counts the rest.
func FirstOf(names []string, most int) string {
	text := strings.Join(names[:min(len(names), most)], ", ")
	if len(names) > most {
		text += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return text
}
