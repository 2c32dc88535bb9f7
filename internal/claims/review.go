package claims

import (
	"context"
	"slices"

	"github.com/claimcheck/claimcheck/internal/state"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/review/validation"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Review describes one kind of review. Its methods take reviews of that kind.
type Review interface {
	Kind() string
	Resource() string
	New() reviewv1.Review

	validate(reviewv1.Review) field.ErrorList
	// answer replaces the status of a valid review.
	answer(context.Context, Responder, authenticationv1.UserInfo, reviewv1.Review) error
}

// SingleReview is a kind of review that asks about one claim.
type SingleReview interface {
	Review
	// Ask returns the review that asks the question.
	Ask(Question) reviewv1.Review
	// AnswerOf reads an answered review.
	AnswerOf(reviewv1.Review) Answer
	// fill puts the question into an item of a set.
	fill(*reviewv1.ClaimSetItem, *Question)
}

// Reviews returns every kind of review.
func Reviews() (reviews []Review) {
	for _, kind := range all {
		if !slices.Contains(reviews, Review(kind.Review())) {
			reviews = append(reviews, kind.Review())
		}
	}
	return append(reviews, SetReview, OptionsReview)
}

// Responder answers reviews. The server and the offline plugin both answer this way.
type Responder struct {
	// Engine supplies the options and the caches. Its own state is not read: Cluster is.
	Engine  *engine.Engine
	Cluster state.Cluster
}

// Respond validates the review that caller asks, and replaces its status.
func (r Responder) Respond(ctx context.Context, caller authenticationv1.UserInfo, kind Review, review reviewv1.Review) error {
	if errs := kind.validate(review); len(errs) > 0 {
		return invalid(kind, review, errs)
	}
	return kind.answer(ctx, r, caller, review)
}

func invalid(kind Review, review reviewv1.Review, errs field.ErrorList) error {
	return validation.Invalid(reviewv1.SchemeGroupVersion.WithKind(kind.Kind()).GroupKind(), review.GetName(), errs)
}
