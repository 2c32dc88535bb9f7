// Package ask puts questions to a cluster: a real one through its API, or one described in files
// through the same engine.
package ask

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

// Cluster answers reviews, reads objects, sends dry runs and patches volumes. Callers must not change the objects that it returns.
type Cluster interface {
	Reviewer
	// MayInspect reports whether questions may name a subject, and assume.
	MayInspect(context.Context) (bool, error)
	// Serves reports whether objects can be created in that API version. A cluster that is described in files serves all.
	Serves(ctx context.Context, apiVersion string) (bool, error)
	// Self is who asks. It is empty for a cluster that is described in files.
	Self(context.Context) (reviewv1.Inspection, error)
	// PatchVolume sends a merge patch. A cluster that is described in files gives ErrOffline.
	PatchVolume(ctx context.Context, name string, patch []byte) error
	// DryRun sends the creation or update to kube-apiserver, and returns its message if that refuses.
	DryRun(ctx context.Context, object engine.Object, update bool) (refusal string, _ error)
	// Knows is false for a kind of which a cluster that is described in files has no object.
	Knows(*kinds.Kind) bool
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

func answerFor(asked engine.Object, answer claims.Answer) Answer {
	return Answer{answer, cmp.Or(answer.Mutated, asked)}
}

// withAnyMember lets groups without a user stand for any member.
func withAnyMember(subject reviewv1.Inspection) reviewv1.Inspection {
	if len(subject.Groups) > 0 {
		subject.User = cmp.Or(subject.User, anyone.Username)
	}
	return subject
}

// Policy asks what the webhooks would do with the question's object, in the object's own namespace.
func Policy(ctx context.Context, cluster Reviewer, q claims.Question) (Answer, error) {
	q.Namespace, q.Inspection, q.Extent = q.Object.GetNamespace(), withAnyMember(q.Inspection), reviewv1.Extent{PolicyOnly: true}
	kind := claims.Of(q.Object).Review()
	answered, err := cluster.Review(ctx, kind, kind.Ask(q))
	if err != nil {
		return Answer{Admitted: q.Object}, err
	}
	return answerFor(q.Object, kind.AnswerOf(answered)), nil
}

// Options asks what may be claimed in the namespace.
func Options(ctx context.Context, cluster Reviewer, namespace string, spec reviewv1.ClaimOptionsReviewSpec) (*reviewv1.ClaimOptionsReviewStatus, error) {
	spec.Inspection = withAnyMember(spec.Inspection)
	answered, err := cluster.Review(ctx, claims.OptionsReview, &reviewv1.ClaimOptionsReview{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}, Spec: spec})
	if err != nil {
		return nil, err
	}
	return &answered.(*reviewv1.ClaimOptionsReview).Status, nil
}
