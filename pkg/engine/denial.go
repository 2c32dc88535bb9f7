package engine

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// denial is a refusal. Its message is for anyone, so it never holds another Tenant's name, a
// volume's labels or claimRef, or the text of a CEL error: those belong in detail.
type denial struct {
	reason  reviewv1.Reason
	message string
	detail  string
	rule    *reviewv1.RuleRef
}

func deny(reason reviewv1.Reason, format string, args ...any) *denial {
	return &denial{reason: reason, message: fmt.Sprintf(format, args...)}
}

func (d *denial) withDetail(format string, args ...any) *denial {
	d.detail = fmt.Sprintf(format, args...)
	return d
}

func (d *denial) by(rule reviewv1.RuleRef) *denial {
	d.rule = &rule
	return d
}

// decision is "allowed" for a nil denial.
func (d *denial) decision() reviewv1.Decision {
	if d == nil {
		return reviewv1.Decision{Allowed: true}
	}
	return reviewv1.Decision{Reason: d.reason, Message: d.message, Rule: d.rule}
}

func (d *denial) verdict() reviewv1.Verdict {
	if d == nil {
		return allowed()
	}
	return reviewv1.Verdict{Decision: d.decision(), Detail: d.detail}
}

func allowed() reviewv1.Verdict {
	return reviewv1.Verdict{Decision: reviewv1.Decision{Allowed: true}}
}

// invalidPolicy takes the kind and name of the object that has the fault.
func invalidPolicy(kind, name string, fault *field.Error) *denial {
	return deny(reviewv1.ReasonInvalidPolicy, "the claim cannot be judged, because %s of %s %q is invalid; ask an administrator to correct it",
		fault.Field, kind, name).withDetail("%v", fault)
}
