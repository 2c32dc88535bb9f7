package engine

import (
	"cmp"
	"context"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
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

func (s Stage) includes(part Stage) bool { return s&part != 0 }

// ClaimRequest is a request to create or update a claim of any kind.
type ClaimRequest struct {
	Request
	Object Object
	// Old is the stored claim, for an update.
	Old Object
	// ClassFilledIn says that the claim's class is the cluster's default, not the caller's choice.
	ClassFilledIn bool
	// Unprepared is for a review whose Object has what Kubernetes changes only after the mutating
	// webhook. It is the claim without that, which is what a default's conditions see.
	Unprepared Object
}

// ClaimResult is what admission does with a ClaimRequest.
type ClaimResult struct {
	reviewv1.Verdict
	// Classes has a verdict on each class that a device claim names.
	Classes []reviewv1.ClassVerdict
	// Mutated is set only if mutation changed the claim.
	Mutated Object
	// Warnings are for whoever made the request.
	Warnings []string
}

// Judge is the policy for one kind of claim. Engine.Claim calls it only for a Tenant's namespace,
// and refuses by itself if a rule that the Judge consulted could not be evaluated.
type Judge interface {
	// resource is the kind's plural, as conditions see it.
	resource() string
	// canRefuse reports whether any Tenant could refuse the request. If none could, it passes even
	// in a namespace whose Tenant cannot be told.
	canRefuse(*ClaimRequest) bool
	// mutate returns a changed copy of the claim, or nil.
	mutate(*evaluation, *ClaimRequest) (Object, error)
	validate(v *evaluation, claim, old Object) (ruling, error)
	// classes lists the references that get a verdict of their own.
	classes(Object) []reviewv1.ClassVerdict
}

// ruling is a Judge's answer. The zero value allows.
type ruling struct {
	denial *denial
	// grant is the rule that allowed the claim, if it took one.
	grant *reviewv1.RuleRef
	// classes is nil if every class shares the claim's fate.
	classes []reviewv1.ClassVerdict
}

// and keeps the first denial, and the first grant.
func (r ruling) and(later ruling) ruling {
	return ruling{denial: cmp.Or(r.denial, later.denial), grant: cmp.Or(r.grant, later.grant)}
}

// Claim runs the stages of admission on a claim.
func (e *Engine) Claim(ctx context.Context, judge Judge, stages Stage, request ClaimRequest) (ClaimResult, error) {
	v, err := e.begin(ctx, request.Request, judge)
	if err != nil {
		return ClaimResult{}, err
	}
	var result ClaimResult
	var ruled ruling
	claim := request.Object
	if v.unresolved != nil && (v.namespace == nil || judge.canRefuse(&request)) {
		ruled.denial = v.unresolved
	}
	if v.policy != nil && stages.includes(Mutate) {
		v.show(claim)
		if result.Mutated, err = judge.mutate(v, &request); err != nil {
			return ClaimResult{}, err
		}
		if result.Mutated != nil {
			claim = result.Mutated
		}
	}
	if v.policy != nil && stages.includes(Validate) && v.failure == nil {
		validated := asValidated(&v.request, claim)
		v.show(validated)
		if ruled, err = judge.validate(v, validated, request.Old); err != nil {
			return ClaimResult{}, err
		}
	}
	if result.Verdict, err = v.conclude(ruled); err != nil {
		return ClaimResult{}, err
	}
	result.Classes, result.Warnings = ruled.classes, v.warnings
	if ruled.classes == nil && stages.includes(Validate) {
		result.Classes = judge.classes(claim)
		for i := range result.Classes {
			result.Classes[i].Decision = result.Decision
		}
	}
	return result, nil
}
