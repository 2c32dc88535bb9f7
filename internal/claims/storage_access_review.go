package claims

import (
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/review/validation"
)

type storageAccessReview struct{}

func (storageAccessReview) Kind() string         { return "StorageAccessReview" }
func (storageAccessReview) Resource() string     { return reviewv1.StorageAccessReviews }
func (storageAccessReview) New() reviewv1.Review { return &reviewv1.StorageAccessReview{} }

func (storageAccessReview) Ask(q Question) reviewv1.Review {
	return &reviewv1.StorageAccessReview{ObjectMeta: metav1.ObjectMeta{Namespace: q.Namespace}, Spec: storageSpec(&q)}
}

func (storageAccessReview) fill(item *reviewv1.ClaimSetItem, q *Question) {
	item.Storage = new(storageSpec(q))
}

func (storageAccessReview) AnswerOf(review reviewv1.Review) Answer {
	return storageAnswer(&review.(*reviewv1.StorageAccessReview).Status)
}

func (storageAccessReview) validate(review reviewv1.Review) field.ErrorList {
	return validation.StorageAccessReview(review.(*reviewv1.StorageAccessReview))
}

func (storageAccessReview) answer(ctx context.Context, r Responder, caller authenticationv1.UserInfo, object reviewv1.Review) error {
	review := object.(*reviewv1.StorageAccessReview)
	answer, err := r.answerOne(ctx, caller, review.Namespace, storageQuestion(&review.Spec))
	review.Status = storageStatus(&answer)
	return err
}

func storageSpec(q *Question) reviewv1.StorageAccessReviewSpec {
	spec := reviewv1.StorageAccessReviewSpec{Claim: asVolumeClaim(q.Object), ComingDataSource: q.ComingDataSource, Extent: q.Extent, Inspection: q.Inspection}
	spec.OldClaim, _ = q.Old.(*corev1.PersistentVolumeClaim)
	if q.Update {
		spec.Operation = admissionv1.Update
	}
	return spec
}

func storageQuestion(spec *reviewv1.StorageAccessReviewSpec) Question {
	q := Question{
		Object: spec.Claim, Update: spec.Operation == admissionv1.Update,
		ComingDataSource: spec.ComingDataSource, Extent: spec.Extent, Inspection: spec.Inspection,
	}
	if spec.OldClaim != nil {
		q.Old = spec.OldClaim
	}
	return q
}

func storageStatus(answer *Answer) reviewv1.StorageAccessReviewStatus {
	status := reviewv1.StorageAccessReviewStatus{Verdict: answer.Verdict}
	status.Claim, _ = answer.Mutated.(*corev1.PersistentVolumeClaim)
	return status
}

func storageAnswer(status *reviewv1.StorageAccessReviewStatus) (answer Answer) {
	answer.Verdict = status.Verdict
	if status.Claim != nil {
		answer.Mutated = status.Claim
	}
	return answer
}
