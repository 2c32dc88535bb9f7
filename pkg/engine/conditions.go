package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apimachinery/pkg/util/validation/field"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

var (
	errRequestCost     = errors.New("the conditions have used up the request's cost limit")
	errNeedsOwnProgram = errors.New("the condition must run as it was written")
)

type conditionsOutcome struct {
	// falseIndex is that of a false condition, which outranks the rest; or -1.
	falseIndex int
	// fault is the first condition that does not compile.
	fault *field.Error
	// failure is the first condition that raised an error.
	failure *denial
}

func (v *evaluation) checkConditions(b *block) conditionsOutcome {
	outcome := conditionsOutcome{falseIndex: -1}
	if len(b.Faults.Conditions) > 0 {
		return outcome
	}
	for i, condition := range b.Conditions {
		holds, err := v.runShape(b.shapes[i]())
		if errors.Is(err, errNeedsOwnProgram) {
			compiled := v.caches.program(condition.Expression, expressionCostLimit)
			if compiled.err != nil {
				outcome.fault = cmp.Or(outcome.fault, conditionFault(&b.Block, i, compiled.err))
				continue
			}
			holds, err = v.run(compiled)
		}
		switch {
		case err == nil && !holds:
			return conditionsOutcome{falseIndex: i}
		case err != nil && outcome.failure == nil:
			outcome.failure = deny(reviewv1.ReasonConditionError,
				"the claim cannot be judged, because %s of %s failed; ask an administrator, who can see the cause in a review's status.detail",
				describeCondition(b, i), b.ref("").DescribeIn(v.tenantName())).by(b.ref("")).withDetail("%s failed: %v", describeCondition(b, i), err)
		}
	}
	return outcome
}

// runShape runs a condition on the program that it shares with others. If that program does not
// compile or is costly, only the condition's own can give the right error or the right cost.
func (v *evaluation) runShape(s shape) (bool, error) {
	if len(s.literals) == 0 {
		return false, errNeedsOwnProgram
	}
	shared := v.caches.program(s.text, shapeCostLimit)
	if shared.err != nil {
		return false, errNeedsOwnProgram
	}
	costBefore := v.variables.cost
	v.variables.literals = s.literals
	holds, err := v.run(shared)
	if cancelled, ok := errors.AsType[interpreter.EvalCancelledError](err); ok && cancelled.Cause == interpreter.CostLimitExceeded {
		v.variables.cost = costBefore
		return false, errNeedsOwnProgram
	}
	return holds, err
}

func (v *evaluation) run(compiled *program) (bool, error) {
	if v.variables.cost >= requestCostLimit {
		return false, errRequestCost
	}
	var (
		result  ref.Val
		details *cel.EvalDetails
		err     error
	)
	// Only a loop can be interrupted, and watching the context costs as much as a short expression.
	if compiled.Loops {
		result, details, err = v.runLoop(compiled)
	} else {
		result, details, err = compiled.Eval(&v.variables)
	}
	if cost := details.ActualCost(); cost != nil {
		v.variables.cost += *cost
	}
	if err != nil {
		return false, err
	}
	holds, ok := result.(types.Bool)
	if !ok {
		return false, fmt.Errorf("the result is %s, not Boolean", result.Type().TypeName())
	}
	return bool(holds), nil
}

// runLoop lets each Tenant run one loop at a time, so that a runaway cannot take every core.
// Reviews queue apart, or a flood of them would hold up the Tenant's admission.
func (v *evaluation) runLoop(compiled *program) (ref.Val, *cel.EvalDetails, error) {
	turn := v.policy.rules().admissionTurn
	if v.request.Predicted {
		turn = v.policy.rules().reviewTurn
	}
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
		return compiled.ContextEval(v.ctx, &v.variables)
	case <-v.ctx.Done():
		return nil, nil, v.ctx.Err()
	}
}

func conditionFault(b *tenant.Block, index int, err error) *field.Error {
	return field.Invalid(b.Path.Child("conditions").Index(index).Child("expression"), field.OmitValueType{}, err.Error())
}

func describeCondition(b *block, index int) string {
	if name := b.Conditions[index].Name; name != "" {
		return fmt.Sprintf("condition %q", name)
	}
	return fmt.Sprintf("condition %d", index)
}

// becauseOfConditions ends a denial's message with the conditions that made the block apply. It is
// empty for a block that has none.
func becauseOfConditions(b *block) string {
	described := make([]string, len(b.Conditions))
	for i := range described {
		described[i] = describeCondition(b, i)
	}
	if len(described) == 0 {
		return ""
	}
	return ", because this claim meets its " + strings.Join(described, " and ")
}

// readsVolume reports whether the outcome of the block's conditions can depend on the volume.
func (v *evaluation) readsVolume(b *block) bool {
	return v.variables.volume != nil && slices.ContainsFunc(b.Conditions, func(condition tenant.Condition) bool {
		return v.caches.program(condition.Expression, expressionCostLimit).Names.Has(volumeVariable)
	})
}
