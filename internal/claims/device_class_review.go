package claims

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/review/validation"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

type deviceClassReview struct{}

func (deviceClassReview) Kind() string         { return "DeviceClassReview" }
func (deviceClassReview) Resource() string     { return reviewv1.DeviceClassReviews }
func (deviceClassReview) New() reviewv1.Review { return &reviewv1.DeviceClassReview{} }

func (deviceClassReview) Ask(q Question) reviewv1.Review {
	review := &reviewv1.DeviceClassReview{Spec: reviewv1.DeviceClassReviewSpec{Inspection: q.Inspection}}
	review.Namespace = q.Namespace
	review.Spec.Claim, _ = q.Object.(*resourcev1.ResourceClaim)
	review.Spec.Template, _ = q.Object.(*resourcev1.ResourceClaimTemplate)
	return review
}

func (deviceClassReview) AnswerOf(review reviewv1.Review) Answer {
	status := &review.(*reviewv1.DeviceClassReview).Status
	answer := Answer{Verdict: status.Verdict, Classes: status.Classes}
	if status.Claim != nil {
		answer.Mutated = status.Claim
	} else if status.Template != nil {
		answer.Mutated = status.Template
	}
	return answer
}

func (deviceClassReview) validate(review reviewv1.Review) field.ErrorList {
	return validation.DeviceClassReview(review.(*reviewv1.DeviceClassReview))
}

func (deviceClassReview) answer(ctx context.Context, e *engine.Engine, caller authenticationv1.UserInfo, object reviewv1.Review) error {
	review := object.(*reviewv1.DeviceClassReview)
	spec := &review.Spec
	q := Question{Namespace: review.Namespace, Inspection: spec.Inspection}
	switch {
	case spec.Claim != nil:
		q.Object = spec.Claim
	case spec.Template != nil:
		q.Object = spec.Template
	default:
		q.Object = ForDeviceClasses(spec.ClassNames...)
	}
	answered, err := answer(ctx, e, caller, q)
	review.Status = reviewv1.DeviceClassReviewStatus{Verdict: answered.Verdict, Classes: answered.Classes}
	review.Status.Claim, _ = answered.Mutated.(*resourcev1.ResourceClaim)
	review.Status.Template, _ = answered.Mutated.(*resourcev1.ResourceClaimTemplate)
	return err
}
