package claims

import (
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/review/validation"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

type storageAccessReview struct{}

func (storageAccessReview) Kind() string         { return "StorageAccessReview" }
func (storageAccessReview) Resource() string     { return reviewv1.StorageAccessReviews }
func (storageAccessReview) New() reviewv1.Review { return &reviewv1.StorageAccessReview{} }

func (storageAccessReview) Ask(q Question) reviewv1.Review {
	review := &reviewv1.StorageAccessReview{Spec: reviewv1.StorageAccessReviewSpec{Claim: asVolumeClaim(q.Object), Inspection: q.Inspection}}
	review.Namespace = q.Namespace
	review.Spec.OldClaim, _ = q.Old.(*corev1.PersistentVolumeClaim)
	if q.Update {
		review.Spec.Operation = admissionv1.Update
	}
	return review
}

func (storageAccessReview) AnswerOf(review reviewv1.Review) Answer {
	status := &review.(*reviewv1.StorageAccessReview).Status
	answer := Answer{Verdict: status.Verdict}
	if status.Claim != nil {
		answer.Mutated = status.Claim
	}
	return answer
}

func (storageAccessReview) validate(review reviewv1.Review) field.ErrorList {
	return validation.StorageAccessReview(review.(*reviewv1.StorageAccessReview))
}

func (storageAccessReview) answer(ctx context.Context, e *engine.Engine, caller authenticationv1.UserInfo, object reviewv1.Review) error {
	review := object.(*reviewv1.StorageAccessReview)
	spec := &review.Spec
	q := Question{Namespace: review.Namespace, Object: spec.Claim, Update: spec.Operation == admissionv1.Update, Inspection: spec.Inspection}
	if spec.OldClaim != nil {
		q.Old = spec.OldClaim
	}
	answered, err := answer(ctx, e, caller, q)
	review.Status = reviewv1.StorageAccessReviewStatus{Verdict: answered.Verdict}
	review.Status.Claim, _ = answered.Mutated.(*corev1.PersistentVolumeClaim)
	return err
}
