// Package ask puts questions to a cluster: a real one through its API, or one described in files
// through the same engine.
package ask

import (
	"cmp"
	"context"

	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/kinds"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Reviewer answers reviews. It is safe for concurrent use.
type Reviewer interface {
	// Review returns the review with its status.
	Review(context.Context, claims.Review, reviewv1.Review) (reviewv1.Review, error)
}

// Cluster can also be read. Callers must not change the objects that it returns.
type Cluster interface {
	Reviewer
	// MayInspect reports whether questions may name a subject, assume and trace.
	MayInspect(context.Context) (bool, error)
	// Get returns nil if there is no such object.
	Get(ctx context.Context, kind *kinds.Kind, namespace, name string) (engine.Object, error)
	// List takes "" for all namespaces, and returns objects in the order of their names.
	List(ctx context.Context, kind *kinds.Kind, namespace string) ([]engine.Object, error)
}

// Scope is a kind in one namespace, or in all for "".
type Scope struct {
	Kind      *kinds.Kind
	Namespace string
}

// Answer is the verdict on a question.
type Answer struct {
	claims.Answer
	// Admitted is the object as admission would leave it.
	Admitted engine.Object
}

// Review asks about the question's object, in the object's own namespace. Groups without a user
// stand for any member.
func Review(ctx context.Context, cluster Reviewer, q claims.Question) (Answer, error) {
	if len(q.Groups) > 0 {
		q.User = cmp.Or(q.User, anyone.Username)
	}
	q.Namespace = q.Object.GetNamespace()
	kind := claims.Of(q.Object).Review()
	answered, err := cluster.Review(ctx, kind, kind.Ask(q))
	if err != nil {
		return Answer{Admitted: q.Object}, err
	}
	answer := kind.AnswerOf(answered)
	return Answer{answer, cmp.Or(answer.Mutated, q.Object)}, nil
}
