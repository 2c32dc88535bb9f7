package engine

import (
	"cmp"
	"context"
	"iter"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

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
	// warnings are for whoever made the request.
	warnings []string
	// supposed, if it is not nil, takes the place of audiences and conditions: only its blocks meet theirs.
	supposed sets.Set[*block]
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
	if v.supposed != nil && b.isConditional() {
		return v.supposed.Has(b) && v.isSound(b, b.fault)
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
	if !v.isSound(b, cmp.Or(b.fault, audienceFault, outcome.fault)) {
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

// isSound has the claim denied unless the fault is nil.
func (v *evaluation) isSound(b *block, fault *field.Error) bool {
	if fault == nil {
		return true
	}
	v.trace.skipped(b, reviewv1.StepValidation, fault.Error)
	v.trace.confide(reviewv1.StepValidation, "the rule is invalid")
	kind, name := tenant.Kind, v.tenantName()
	if b.Policy != "" {
		kind, name = tenant.PolicyKind, b.Policy
	}
	v.failure = cmp.Or(v.failure, invalidPolicy(kind, name, fault).by(b.ref("")))
	return false
}

// replayAsCreation is for giving an update the defaults that the stored claim got, so that the same
// manifest can be applied twice. It is an evaluation of its own, since no default may refuse an update.
func (v *evaluation) replayAsCreation(claim Object) *evaluation {
	replay := &evaluation{Engine: v.Engine, tenancy: v.tenancy, ctx: v.ctx, request: v.request, judge: v.judge}
	replay.request.Operation = admissionv1.Create
	replay.show(claim)
	return replay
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
	if len(v.audits) > 1 {
		slices.SortFunc(v.audits, inOrderOf(v.blocks()))
	}
	verdict.Audits = v.audits
	if v.request.Trace && v.policy != nil {
		verdict.Trace = v.trace.complete(v.blocks())
	}
	return verdict, nil
}
