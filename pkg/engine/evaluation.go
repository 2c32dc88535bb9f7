package engine

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// Stage is how much of admission to run.
type Stage int

const (
	// Mutate is the mutating webhook's part.
	Mutate Stage = 1 << iota
	// Validate is the validating webhook's part.
	Validate
	// Admit is both, in that order: what a review predicts.
	Admit = Mutate | Validate
)

// Object is any Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// evaluation is one request on its way through one Tenant's rules.
type evaluation struct {
	*Engine
	tenancy
	ctx     context.Context
	request Request

	variables variables
	audits    []reviewv1.RuleRef
	trace     []reviewv1.RuleTrace
	// unconsulted tells the trace why the rules on a topic were not asked.
	unconsulted map[tenant.Topic]string
}

func (e *Engine) begin(ctx context.Context, request Request) (*evaluation, error) {
	resolved, err := e.resolve(ctx, request.Namespace)
	return &evaluation{Engine: e, tenancy: resolved, ctx: ctx, request: request}, err
}

// applicable returns the blocks on the topic that apply to the request, and the denial of the
// first that could not be evaluated. It goes on past that one, so that audit rules still fire.
func (v *evaluation) applicable(topic tenant.Topic, blocks []*block) (_ []*block, failure *denial, _ error) {
	for _, b := range v.blocks() {
		if !b.speaksOf(topic) {
			continue
		}
		applies, failed, err := v.applies(b)
		if err != nil {
			return nil, nil, err
		}
		if applies {
			blocks = append(blocks, b)
		}
		failure = cmp.Or(failure, failed)
	}
	return blocks, failure, nil
}

// applies runs the steps that precede matching. A broken block denies, unless a part of it that
// is intact rules the request out.
func (v *evaluation) applies(b *block) (bool, *denial, error) {
	if !b.selects(v.namespace) {
		v.note(b, reviewv1.StepNamespaceSelector, false, func() string {
			return "the namespace's labels do not match " + b.namespaces.String()
		})
		return false, nil, nil
	}
	addressed, fault, err := v.addresses(b)
	if err != nil {
		return false, nil, err
	}
	if !addressed && fault == nil {
		v.note(b, reviewv1.StepAudience, false, func() string { return "the caller is not in the audience" })
		return false, nil, nil
	}
	outcome := v.checkConditions(b)
	if err := v.ctx.Err(); err != nil && outcome.failure != nil {
		return false, nil, err
	}
	if outcome.falseIndex >= 0 {
		v.note(b, reviewv1.StepConditions, false, func() string { return describeCondition(b, outcome.falseIndex) + " is false" })
		return false, nil, nil
	}
	if fault = cmp.Or(b.fault, fault, outcome.fault); fault != nil {
		v.note(b, reviewv1.StepValidation, false, fault.Error)
		return false, invalidPolicy(v.tenantName(), fault).by(b.ref("")), nil
	}
	if outcome.failure != nil {
		v.note(b, reviewv1.StepConditions, false, func() string { return outcome.failure.detail })
		return false, outcome.failure, nil
	}
	return true, nil, nil
}

func (v *evaluation) audit(rule reviewv1.RuleRef) {
	if !slices.Contains(v.audits, rule) {
		v.audits = append(v.audits, rule)
	}
}

// note adds to the trace. The message is built only if a trace was asked for.
func (v *evaluation) note(b *block, step reviewv1.Step, matched bool, message func() string) {
	if v.request.Trace {
		v.trace = append(v.trace, reviewv1.RuleTrace{RuleRef: b.ref(""), Step: step, Matched: matched, Message: message()})
	}
}

func (v *evaluation) leaveUnconsulted(topic tenant.Topic, why string) {
	if !v.request.Trace {
		return
	}
	if v.unconsulted == nil {
		v.unconsulted = map[tenant.Topic]string{}
	}
	v.unconsulted[topic] = why
}

// overlookDoubt is for a request, or a stage of it, that no Tenant could refuse.
func (v *evaluation) overlookDoubt() { v.doubt = nil }

// conclude completes the verdict with what the evaluation gathered. A namespace in doubt has no
// policy, like one outside all Tenants, so this is where it is refused.
func (v *evaluation) conclude(verdict reviewv1.Verdict) reviewv1.Verdict {
	if v.doubt != nil {
		verdict = v.doubt.verdict()
	}
	verdict.Tenant = v.tenantName()
	slices.SortFunc(v.audits, func(a, b reviewv1.RuleRef) int { return cmp.Compare(a.Index, b.Index) })
	verdict.Audits = v.audits
	if v.request.Trace && v.policy != nil {
		verdict.Trace = v.completeTrace()
	}
	return verdict
}

// completeTrace gives an entry to every rule that has none, and puts all in the rules' order.
func (v *evaluation) completeTrace() []reviewv1.RuleTrace {
	blocks := v.blocks()
	traced := map[int32]bool{}
	for _, entry := range v.trace {
		traced[entry.Index] = true
	}
	for _, b := range blocks {
		if why, ok := v.unconsulted[b.Topic]; ok && !traced[int32(b.Rule)] {
			traced[int32(b.Rule)] = true
			v.note(b, reviewv1.StepScope, false, func() string { return why })
		}
	}
	for _, b := range blocks {
		if !traced[int32(b.Rule)] {
			traced[int32(b.Rule)] = true
			v.note(b, reviewv1.StepScope, false, func() string { return "the rule says nothing about this request" })
		}
	}
	slices.SortStableFunc(v.trace, func(a, b reviewv1.RuleTrace) int { return cmp.Compare(a.Index, b.Index) })
	return v.trace
}
