package claims

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/review/validation"
)

type deviceClassReview struct{}

func (deviceClassReview) Kind() string         { return "DeviceClassReview" }
func (deviceClassReview) Resource() string     { return reviewv1.DeviceClassReviews }
func (deviceClassReview) New() reviewv1.Review { return &reviewv1.DeviceClassReview{} }

func (deviceClassReview) Ask(q Question) reviewv1.Review {
	return &reviewv1.DeviceClassReview{ObjectMeta: metav1.ObjectMeta{Namespace: q.Namespace}, Spec: deviceSpec(&q)}
}

func (deviceClassReview) fill(item *reviewv1.ClaimSetItem, q *Question) {
	item.Device = new(deviceSpec(q))
}

func (deviceClassReview) AnswerOf(review reviewv1.Review) Answer {
	return deviceAnswer(&review.(*reviewv1.DeviceClassReview).Status)
}

func (deviceClassReview) validate(review reviewv1.Review) field.ErrorList {
	return validation.DeviceClassReview(review.(*reviewv1.DeviceClassReview))
}

func (deviceClassReview) answer(ctx context.Context, r Responder, caller authenticationv1.UserInfo, object reviewv1.Review) error {
	review := object.(*reviewv1.DeviceClassReview)
	answer, err := r.answerOne(ctx, caller, review.Namespace, deviceQuestion(&review.Spec))
	review.Status = deviceStatus(&answer)
	return err
}

func deviceSpec(q *Question) reviewv1.DeviceClassReviewSpec {
	spec := reviewv1.DeviceClassReviewSpec{Extent: q.Extent, Inspection: q.Inspection}
	spec.Claim, _ = q.Object.(*resourcev1.ResourceClaim)
	spec.Template, _ = q.Object.(*resourcev1.ResourceClaimTemplate)
	spec.OldClaim, _ = q.Old.(*resourcev1.ResourceClaim)
	spec.OldTemplate, _ = q.Old.(*resourcev1.ResourceClaimTemplate)
	return spec
}

func deviceQuestion(spec *reviewv1.DeviceClassReviewSpec) Question {
	q := Question{Extent: spec.Extent, Inspection: spec.Inspection}
	switch {
	case spec.Claim != nil:
		q.Object = spec.Claim
	case spec.Template != nil:
		q.Object = spec.Template
	default:
		q.Object, q.Complete = ForDeviceClasses(spec.ClassNames...), false
		// No real claim has that many requests, so Kubernetes would only refuse their number.
		if len(spec.ClassNames) > resourcev1.DeviceRequestsMaxSize {
			q.PolicyOnly, q.Outlook = true, false
		}
	}
	if spec.OldClaim != nil {
		q.Update, q.Old = true, spec.OldClaim
	} else if spec.OldTemplate != nil {
		q.Update, q.Old = true, spec.OldTemplate
	}
	return q
}

func deviceStatus(answer *Answer) reviewv1.DeviceClassReviewStatus {
	status := reviewv1.DeviceClassReviewStatus{Verdict: answer.Verdict, Classes: answer.Classes}
	status.Claim, _ = answer.Mutated.(*resourcev1.ResourceClaim)
	status.Template, _ = answer.Mutated.(*resourcev1.ResourceClaimTemplate)
	return status
}

func deviceAnswer(status *reviewv1.DeviceClassReviewStatus) (answer Answer) {
	answer.Verdict, answer.Classes = status.Verdict, status.Classes
	if status.Claim != nil {
		answer.Mutated = status.Claim
	} else if status.Template != nil {
		answer.Mutated = status.Template
	}
	return answer
}
