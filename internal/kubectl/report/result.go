package report

import (
	"fmt"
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
	empty   Outcome = "empty"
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
	// Err is why the outcome is Unknown.
	Err error `json:"-"`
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
	case r.Outcome == Allowed && r.Outlook.LacksItsData():
		return empty
	default:
		return r.Outcome
	}
}

// IsFine reports whether the claim is allowed, and nothing is known to hold it up.
func (r *Result) IsFine() bool { return r.shown() == Allowed }

// cause is the reason for a denial, or else for an outlook that is troubling.
func (r *Result) cause() string {
	if r.Outlook.Is(reviewv1.Stuck) || r.Outlook.Is(reviewv1.Waiting) || r.Outlook.LacksItsData() {
		return string(r.Outlook.Reason)
	}
	return string(r.Reason)
}

// Conclude sets the verdict, or the error that took its place.
func (r *Result) Conclude(verdict reviewv1.Verdict, err error) {
	switch {
	case err != nil:
		r.Verdict, r.Outcome = reviewv1.Verdict{Decision: reviewv1.Decision{Message: err.Error()}}, Unknown
		r.Err = err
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
	} else if r.Outlook != nil && (evenIfReady || !r.Outlook.Is(reviewv1.Ready) || r.Outlook.LacksItsData()) {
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
