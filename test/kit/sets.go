package kit

import (
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/internal/claims"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// ReviewSet asks the questions in one ClaimSetReview, in the namespace of the first.
func (c *Caller) ReviewSet(extent reviewv1.Extent, questions ...claims.Question) ([]claims.Answer, reviewv1.ClaimSetReviewStatus) {
	c.scene.T.Helper()
	review := &reviewv1.ClaimSetReview{Spec: reviewv1.ClaimSetReviewSpec{Extent: extent}}
	for i := range questions {
		review.Spec.Items = append(review.Spec.Items, claims.Item(&questions[i]))
	}
	review, err := c.Reviews.ClaimSetReviews(questions[0].Object.GetNamespace()).Create(c.scene.T.Context(), review, metav1.CreateOptions{})
	Must(c.scene.T, err)
	var answers []claims.Answer
	for _, item := range review.Status.Items {
		answers = append(answers, claims.AnswerOfItem(item))
	}
	return answers, review.Status
}

// ReasonOf names the step of admission that refused a real request. Any other error is passed on.
func ReasonOf(err error) (reviewv1.Reason, error) {
	decision, other := DecisionOf(err)
	if other == nil {
		return decision.Reason, nil
	}
	if apierrors.IsInvalid(err) {
		return reviewv1.ReasonInvalid, nil
	}
	for words, reason := range map[string]reviewv1.Reason{
		"exceeded quota":                  reviewv1.ReasonQuotaExceeded,
		"usage per PersistentVolumeClaim": reviewv1.ReasonLimitRangeViolated,
		"because it is being terminated":  reviewv1.ReasonNamespaceTerminating,
		"can be resized":                  reviewv1.ReasonResizeForbidden,
	} {
		if strings.Contains(err.Error(), words) {
			return reason, nil
		}
	}
	return "", err
}
