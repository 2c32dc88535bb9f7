package engine

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// trace records what became of every rule. It takes its messages as functions, so that they cost
// nothing unless a trace is wanted.
type trace struct {
	wanted  bool
	entries []reviewv1.RuleTrace
	// unconsulted says why the rules on a topic were not asked.
	unconsulted map[tenant.Topic]string
}

func (t *trace) skipped(b *block, step reviewv1.Step, message func() string) {
	if t.wanted {
		t.entries = append(t.entries, reviewv1.RuleTrace{RuleRef: b.ref(""), Step: step, Message: message()})
	}
}

// confide marks the newest entry as one for those who may inspect, and says what others get.
func (t *trace) confide(step reviewv1.Step, public string) {
	if t.wanted {
		t.entries[len(t.entries)-1].Public = &reviewv1.PublicTrace{Step: step, Message: public}
	}
}

// confideVolume hides which of a rule's tests a volume has failed. Each would tell of its labels or its claimRef.
func (t *trace) confideVolume() {
	t.confide(reviewv1.StepMatch, "the rule does not cover this volume for this claim")
}

func (t *trace) matched(rule reviewv1.RuleRef, message func() string) {
	if t.wanted {
		t.entries = append(t.entries, reviewv1.RuleTrace{RuleRef: rule, Step: reviewv1.StepMatch, Matched: true, Message: message()})
	}
}

func (t *trace) leaveUnconsulted(topic tenant.Topic, why string) {
	if !t.wanted {
		return
	}
	if t.unconsulted == nil {
		t.unconsulted = map[tenant.Topic]string{}
	}
	t.unconsulted[topic] = why
}

// complete gives an entry to every rule that has none, and puts all in the rules' order.
func (t *trace) complete(blocks []*block) []reviewv1.RuleTrace {
	traced := sets.New[string]()
	for _, entry := range t.entries {
		traced.Insert(entry.Place())
	}
	explain := func(b *block, why string) {
		if place := b.ref("").Place(); why != "" && !traced.Has(place) {
			traced.Insert(place)
			t.skipped(b, reviewv1.StepScope, func() string { return why })
		}
	}
	for _, b := range blocks {
		explain(b, t.unconsulted[b.Topic])
	}
	for _, b := range blocks {
		explain(b, "the rule says nothing about this request")
	}
	order := inOrderOf(blocks)
	slices.SortStableFunc(t.entries, func(a, b reviewv1.RuleTrace) int { return order(a.RuleRef, b.RuleRef) })
	return t.entries
}

// inOrderOf compares rules by their place among the blocks.
func inOrderOf(blocks []*block) func(a, b reviewv1.RuleRef) int {
	lastOfPolicy := map[string]int{}
	for i, b := range blocks {
		lastOfPolicy[b.Policy] = i
	}
	return func(a, b reviewv1.RuleRef) int {
		return cmp.Or(cmp.Compare(lastOfPolicy[a.Policy], lastOfPolicy[b.Policy]), cmp.Compare(a.Index, b.Index))
	}
}
