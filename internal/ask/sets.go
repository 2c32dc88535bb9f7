package ask

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/claimcheck/claimcheck/internal/claims"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Deploy asks about many claims together, through as many ClaimSetReviews as it takes. The answers
// are those of creating the claims in order, one namespace after another.
type Deploy struct {
	Reviewer Reviewer
	// Assume may be nil.
	Assume   Assumer
	Progress Progress
	// setSize is the most items to put into one review. The default is 1,000.
	setSize int
}

// Pending is a question about a claim in the claim's own namespace, and the place for its answer.
type Pending struct {
	claims.Question
	// Phase keeps questions out of the sets of those in another phase, so that each can assume its own.
	Phase  string
	Answer Answer
	// Err is set in place of Answer if it cannot be told.
	Err error
}

// ObjectsOf returns the claims that the questions are about.
func ObjectsOf(questions []*Pending) []engine.Object {
	objects := make([]engine.Object, len(questions))
	for i, q := range questions {
		objects[i] = q.Object
	}
	return objects
}

// Assumer returns what to assume for some questions of one namespace.
type Assumer func(ctx context.Context, namespace string, questions []*Pending) (*reviewv1.Assumptions, error)

// QuotaUse is one limit of a quota in any namespace.
type QuotaUse struct {
	Namespace string `json:"namespace"`
	reviewv1.QuotaUse
}

// namespaceRun is one namespace's part of a Deploy.
type namespaceRun struct {
	name      string
	questions []*Pending
	consumed  reviewv1.Consumption
}

func takesAnything(c *reviewv1.Consumption) bool { return len(c.Volumes)+len(c.Devices) > 0 }

// Ask answers the questions, and returns the quotas that they count against.
func (d Deploy) Ask(ctx context.Context, questions []*Pending) (quotas []QuotaUse) {
	runs := byNamespace(questions)
	var lock sync.Mutex
	done := 0
	Each(runs, nil, func(run *namespaceRun) (_ struct{}) {
		d.askNamespace(ctx, run, func(answered int) {
			lock.Lock()
			defer lock.Unlock()
			done += answered
			if d.Progress != nil {
				d.Progress(done, len(questions))
			}
		})
		return
	})

	// Namespaces share only volumes and devices, so only those that took some are asked again, in order.
	var taken reviewv1.Consumption
	for _, run := range runs {
		if takesAnything(&run.consumed) {
			if takesAnything(&taken) {
				run.consumed = taken
				d.askNamespace(ctx, run, func(int) {})
			}
			taken.Volumes, taken.Devices = run.consumed.Volumes, run.consumed.Devices
		}
		for _, use := range run.consumed.Quotas {
			quotas = append(quotas, QuotaUse{run.name, use})
		}
	}
	return quotas
}

func byNamespace(questions []*Pending) (runs []*namespaceRun) {
	byName := map[string]*namespaceRun{}
	for _, q := range questions {
		name := q.Object.GetNamespace()
		if byName[name] == nil {
			byName[name] = &namespaceRun{name: name}
			runs = append(runs, byName[name])
		}
		byName[name].questions = append(byName[name].questions, q)
	}
	return runs
}

// askNamespace gives up at the first failure, since later answers would not count the claims before them.
func (d Deploy) askNamespace(ctx context.Context, run *namespaceRun, progress func(answered int)) {
	var err error
	for _, set := range d.split(run.questions) {
		for _, q := range set {
			q.Answer, q.Err = Answer{Admitted: q.Object}, err
		}
		if err == nil {
			err = d.askSplitting(ctx, run, set)
		}
		progress(len(set))
	}
}

func (d Deploy) split(questions []*Pending) (sets [][]*Pending) {
	for len(questions) > 0 {
		end := 1
		for end < min(len(questions), cmp.Or(d.setSize, 1000)) && questions[end].Phase == questions[0].Phase {
			end++
		}
		sets, questions = append(sets, questions[:end]), questions[end:]
	}
	return sets
}

// askSplitting halves a set that is too large, or that holds a malformed question, which then fails alone.
func (d Deploy) askSplitting(ctx context.Context, run *namespaceRun, set []*Pending) error {
	err := d.askSet(ctx, run, set)
	isAboutTheBody := apierrors.IsRequestEntityTooLargeError(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
	failed := set
	switch half := len(set) / 2; {
	case isAboutTheBody && half == 0:
		set[0].Err = err
		return nil
	case isAboutTheBody:
		err = d.askSplitting(ctx, run, set[:half])
		if err == nil {
			return d.askSplitting(ctx, run, set[half:])
		}
		failed = set[half:]
	}
	for _, q := range failed {
		q.Err = err
	}
	return err
}

func (d Deploy) askSet(ctx context.Context, run *namespaceRun, set []*Pending) (err error) {
	review := &reviewv1.ClaimSetReview{Spec: reviewv1.ClaimSetReviewSpec{Items: make([]reviewv1.ClaimSetItem, len(set)), Consumed: &run.consumed}}
	review.Namespace = run.name
	for i, q := range set {
		q.Inspection = withAnyMember(q.Inspection)
		review.Spec.Items[i] = claims.Item(&q.Question)
	}
	if d.Assume != nil {
		if review.Spec.Assume, err = d.Assume(ctx, run.name, set); err != nil {
			return err
		}
	}
	answered, err := d.Reviewer.Review(ctx, claims.SetReview, review)
	if err != nil {
		return err
	}
	status := &answered.(*reviewv1.ClaimSetReview).Status
	if len(status.Items) != len(set) || status.Consumed == nil {
		return fmt.Errorf("the server answered %d of %d questions", len(status.Items), len(set))
	}
	for i, q := range set {
		q.Answer = answerFor(q.Object, claims.AnswerOfItem(status.Items[i]))
	}
	run.consumed = *status.Consumed
	return nil
}
