package engine

import (
	"cmp"
	"context"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// evaluation is one request on its way through one Tenant's rules.
type evaluation struct {
	*Engine
	tenancy
	ctx     context.Context
	request Request
	judge   Judge

	variables variables
	audits    []reviewv1.RuleRef
	trace     trace
	// failure is the denial by the first rule that may apply and could not be evaluated.
	failure *denial
	// err is set if something that a rule needs could not be read.
	err error
	// unmet are the blocks that only a false condition kept from applying.
	unmet []unmetCondition
}

type unmetCondition struct {
	block *block
	index int
}

func (e *Engine) begin(ctx context.Context, request Request, judge Judge) (*evaluation, error) {
	resolved, err := e.resolve(ctx, request.Namespace)
	return &evaluation{Engine: e, tenancy: resolved, ctx: ctx, request: request, judge: judge, trace: trace{wanted: request.Trace}}, err
}

// show starts a stage: conditions see the claim, and have a webhook call's budget.
func (v *evaluation) show(claim Object) {
	v.variables = variables{request: &v.request, resource: v.judge.resource(), object: claim}
}

// applicable yields the blocks on the topic that apply to the request. volume is the one that the
// claim asks for, or nil. It goes on past a block that fails, so that audit rules still fire.
func (v *evaluation) applicable(topic tenant.Topic, volume *corev1.PersistentVolume) iter.Seq[*block] {
	return func(yield func(*block) bool) {
		v.variables.volume = volume
		for _, b := range v.blocks() {
			if v.err != nil {
				return
			}
			if b.speaksOf(topic) && v.applies(b) && !yield(b) {
				return
			}
		}
	}
}

// applies runs the steps that precede matching. A broken block denies, unless a part of it that
// is intact rules the request out.
func (v *evaluation) applies(b *block) bool {
	if !b.selects(v.namespace) {
		v.trace.skipped(b, reviewv1.StepNamespaceSelector, func() string { return "the namespace's labels do not match " + b.namespaces.String() })
		return false
	}
	addressed, audienceFault := v.addresses(b)
	if !addressed && audienceFault == nil {
		v.trace.skipped(b, reviewv1.StepAudience, func() string { return "the caller is not in the audience" })
		return false
	}
	outcome := v.checkConditions(b)
	if outcome.failure != nil && v.ctx.Err() != nil {
		v.err = v.ctx.Err()
		return false
	}
	if outcome.falseIndex >= 0 {
		v.unmet = append(v.unmet, unmetCondition{b, outcome.falseIndex})
		v.trace.skipped(b, reviewv1.StepConditions, func() string { return describeCondition(b, outcome.falseIndex) + " is false" })
		if v.request.Trace && v.readsVolume(b) {
			v.trace.confideVolume()
		}
		return false
	}
	if fault := cmp.Or(b.fault, audienceFault, outcome.fault); fault != nil {
		v.trace.skipped(b, reviewv1.StepValidation, fault.Error)
		v.trace.confide(reviewv1.StepValidation, "the rule is invalid")
		v.failure = cmp.Or(v.failure, invalidPolicy(v.tenantName(), fault).by(b.ref("")))
		return false
	}
	if outcome.failure != nil {
		v.trace.skipped(b, reviewv1.StepConditions, func() string { return outcome.failure.detail })
		v.trace.confide(reviewv1.StepConditions, "a condition failed")
		v.failure = cmp.Or(v.failure, outcome.failure)
		return false
	}
	return true
}

func (v *evaluation) audit(rule reviewv1.RuleRef) {
	if !slices.Contains(v.audits, rule) {
		v.audits = append(v.audits, rule)
	}
}

// conclude makes the verdict of the ruling, and of what the evaluation has gathered.
func (v *evaluation) conclude(ruled ruling) (reviewv1.Verdict, error) {
	if v.err != nil {
		return reviewv1.Verdict{}, v.err
	}
	verdict := cmp.Or(ruled.denial, v.failure).verdict()
	if verdict.Allowed {
		verdict.Rule = ruled.grant
	}
	verdict.Tenant = v.tenantName()
	slices.SortFunc(v.audits, func(a, b reviewv1.RuleRef) int { return cmp.Compare(a.Index, b.Index) })
	verdict.Audits = v.audits
	if v.request.Trace && v.policy != nil {
		verdict.Trace = v.trace.complete(v.blocks())
	}
	return verdict, nil
}
