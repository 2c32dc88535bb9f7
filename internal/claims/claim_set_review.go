package claims

import (
	"cmp"
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/review/validation"
)

// setTimeout is below the time after which the API server library gives a request up.
const setTimeout = 25 * time.Second

// mostTraced bounds the answer of a set, in which each item's trace has an entry for every rule.
const mostTraced = 20_000

// SetReview is the kind of review that asks about many claims.
var SetReview Review = claimSetReview{}

type claimSetReview struct{}

func (claimSetReview) Kind() string         { return "ClaimSetReview" }
func (claimSetReview) Resource() string     { return reviewv1.ClaimSetReviews }
func (claimSetReview) New() reviewv1.Review { return &reviewv1.ClaimSetReview{} }

// Item returns the entry of a set that asks the question.
func Item(q *Question) reviewv1.ClaimSetItem {
	item := reviewv1.ClaimSetItem{Count: q.Count, Freed: q.Freed}
	Of(q.Object).Review().fill(&item, q)
	return item
}

// AnswerOfItem reads an entry of an answered set.
func AnswerOfItem(status reviewv1.ClaimSetItemStatus) (answer Answer) {
	if status.Storage != nil {
		answer = storageAnswer(status.Storage)
	} else if status.Device != nil {
		answer = deviceAnswer(status.Device)
	}
	answer.Passed = status.Passed
	return answer
}

// validate first gives each item what the set says for all, since an item is validated by that.
func (claimSetReview) validate(review reviewv1.Review) field.ErrorList {
	set := review.(*reviewv1.ClaimSetReview)
	for _, item := range set.Spec.Items {
		if item.Storage != nil {
			inherit(&item.Storage.Extent, &item.Storage.Inspection, &set.Spec)
		}
		if item.Device != nil {
			inherit(&item.Device.Extent, &item.Device.Inspection, &set.Spec)
		}
	}
	return validation.ClaimSetReview(set)
}

func inherit(extent *reviewv1.Extent, inspection *reviewv1.Inspection, set *reviewv1.ClaimSetReviewSpec) {
	extent.PolicyOnly = extent.PolicyOnly || set.PolicyOnly
	extent.Outlook = extent.Outlook || set.Outlook
	extent.Complete = extent.Complete || set.Complete
	inspection.Trace = inspection.Trace || set.Trace
	if !inspection.NamesSubject() && set.User != "" {
		inspection.User, inspection.Groups, inspection.UID, inspection.Extra = set.User, set.Groups, set.UID, set.Extra
	}
}

func (claimSetReview) answer(ctx context.Context, r Responder, caller authenticationv1.UserInfo, review reviewv1.Review) error {
	set := review.(*reviewv1.ClaimSetReview)
	spec := set.Spec
	set.Spec, set.Status = reviewv1.ClaimSetReviewSpec{}, reviewv1.ClaimSetReviewStatus{}
	ctx, cancel := context.WithTimeout(ctx, setTimeout)
	defer cancel()

	questions := make([]Question, len(spec.Items))
	for i, item := range spec.Items {
		if item.Storage != nil {
			questions[i] = storageQuestion(item.Storage)
		} else {
			questions[i] = deviceQuestion(item.Device)
		}
		questions[i].Count, questions[i].Freed = item.Count, item.Freed
	}
	s, err := r.newSequence(ctx, caller, set.Namespace, spec.Assume, questions...)
	if err != nil {
		return err
	}
	if spec.Consumed != nil {
		s.earlier = *spec.Consumed
	}

	status := reviewv1.ClaimSetReviewStatus{Allowed: true, Items: make([]reviewv1.ClaimSetItemStatus, len(questions))}
	traced := 0
	for i := range questions {
		answer, err := s.answer(ctx, &questions[i])
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return fmt.Errorf("spec.items[%d]: %w", i, err)
		}
		traced += len(answer.Trace)
		if traced > mostTraced && i > 0 {
			tooMany := field.Forbidden(field.NewPath("spec", "trace"), fmt.Sprintf("the traces would have more than %d entries; split the set", mostTraced))
			return invalid(SetReview, review, field.ErrorList{tooMany})
		}
		status.Allowed, status.Items[i].Passed = status.Allowed && answer.Allowed, answer.Passed
		if spec.Items[i].Storage != nil {
			status.Items[i].Storage = new(storageStatus(&answer))
		} else {
			status.Items[i].Device = new(deviceStatus(&answer))
		}
	}
	consumed := s.consumed()
	status.Quotas = consumed.Quotas
	if spec.Consumed != nil {
		status.Consumed = &consumed
	}
	set.Status = status
	return nil
}
