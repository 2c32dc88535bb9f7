package check

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// application is what applying one claim comes to: the questions to ask, and then the result.
type application struct {
	claim
	// existing is the stored claim, if there is one that stays.
	existing engine.Object
	// resizes is set if a controller will grow it.
	resizes bool
	notes   []string
	err     error

	// request is the creation or update itself.
	request *ask.Pending
	// again is the creation of a claim that exists, for a note.
	again *ask.Pending
	// offspring is the claims that Kubernetes makes from a template.
	offspring *ask.Pending
	// refusal is that of a server-side dry run.
	refusal string
	// unserved is set if the cluster lacks the claim's API. Nothing is then asked.
	unserved *reviewv1.Decision
}

// prepare finds out what exists, and so which requests applying the claim would make.
func (r *run) prepare(ctx context.Context, c claim) *application {
	a := &application{claim: c, notes: slices.Clone(c.Notes)}
	kind := claims.Of(c.Object)
	if a.unserved, a.err = ask.Unserved(ctx, r.Cluster, c.Object, c.Controller != ""); a.unserved != nil || a.err != nil {
		return a
	}
	a.existing, a.err = r.lookUp(ctx, a)
	switch {
	case apierrors.IsForbidden(a.err):
		a.notes, a.err = append(a.notes, "judged as new, since you may not read whether it exists; if it does, this answer is too strict, and the role view mends that"), nil
	case a.err != nil:
		return a
	case r.PolicyOnly && a.existing != nil && c.Controller == "" && kind.MustBeReplaced(c.Object, a.existing):
		a.notes = append(a.notes, "judged as new: it exists with another class or volume, which no update can change, so it must be deleted first")
		a.existing = nil
	}

	creation := r.question(a.Object, c.Controller)
	if a.existing == nil {
		a.request = creation
		// A workload without new Pods makes no claim now, so quota and volumes do not matter.
		creation.Count, creation.Complete = a.count, creation.Complete && !c.Partial
		if a.count == 0 {
			creation.Extent = reviewv1.Extent{PolicyOnly: true}
		}
	} else {
		a.request, a.err = r.update(a)
		if !c.isStored && c.replica == 0 {
			a.again, creation.Extent = creation, reviewv1.Extent{PolicyOnly: true}
		}
	}
	if a.err == nil {
		a.offspring, a.err = r.offspringOf(ctx, a)
	}
	return a
}

// question asks about a creation by the controller, or for "" by the subject.
func (r *run) question(object engine.Object, controller string) *ask.Pending {
	return &ask.Pending{Question: claims.Question{
		Object: object, Inspection: r.subjectFor(controller, r.mayInspect), ComingDataSource: r.dataSourceOf(object),
		Extent: reviewv1.Extent{PolicyOnly: r.PolicyOnly, Outlook: !r.PolicyOnly, Complete: !r.PolicyOnly},
	}}
}

// update returns the question about updating the stored claim. If nothing changes, it asks only about policy.
func (r *run) update(a *application) (_ *ask.Pending, err error) {
	updated := a.Update(a.existing)
	if a.Controller == "" && !a.isStored {
		if updated, err = claims.Of(a.Object).Apply(a.Object, a.existing); err != nil {
			return nil, err
		}
	}
	q := r.question(updated, "")
	if a.Resized && updated != a.existing {
		q, a.resizes = r.question(updated, a.Controller), true
		q.Count = a.count
	}
	q.Update, q.Old = true, a.existing
	q.Outlook = q.Outlook && a.earlier == nil
	q.PolicyOnly = q.PolicyOnly || equality.Semantic.DeepEqual(updated, a.existing)
	return q, nil
}

// offspringOf returns nil for a claim that is no template.
func (r *run) offspringOf(ctx context.Context, a *application) (*ask.Pending, error) {
	kind := claims.Of(a.Object)
	made, controller := kind.Offspring(a.Object)
	if made == nil || a.earlier != nil {
		return nil, nil
	}
	// Its claims are made from the template as it is stored, with the defaults that admission fills in.
	if kind.IsSentForMutation(&engine.ClaimRequest{Object: a.Object}) {
		template := r.question(a.Object, "")
		template.Outlook = false
		ask.Deploy{Reviewer: r.Cluster, Assume: r.assume}.Ask(ctx, []*ask.Pending{template})
		if template.Err != nil {
			return nil, template.Err
		}
		made, _ = kind.Offspring(template.Answer.Admitted)
	}
	q := r.question(made, controller)
	q.Count = r.newPodsUsing(a.Object)
	if q.Count == 0 {
		q.Extent = reviewv1.Extent{PolicyOnly: true}
	}
	return q, nil
}

// lookUp returns the stored claim, or nil. Of many replicas, it leaves the application with those
// that are missing, which are the last ones.
func (r *run) lookUp(ctx context.Context, a *application) (engine.Object, error) {
	if a.isStored {
		return a.Object, nil
	}
	if a.Remade || a.earlier != nil {
		return a.earlier, nil
	}
	get := func(name string) (engine.Object, error) {
		return r.Cluster.Get(ctx, kinds.Of(a.Object), a.Object.GetNamespace(), name)
	}
	if a.count <= 1 {
		return get(a.Object.GetName())
	}
	stored, existing, err := a.Stored(a.replica, a.count, get)
	if existing == a.count || existing == 0 {
		return stored, err
	}
	a.claim = a.fromReplica(a.replica+existing, a.count-existing)
	return nil, err
}

// questions are in the order of the requests.
func (a *application) questions() (questions []*ask.Pending) {
	if a.err != nil || a.refusal != "" || a.unserved != nil {
		return nil
	}
	for _, q := range []*ask.Pending{a.again, a.request, a.offspring} {
		if q != nil {
			questions = append(questions, q)
		}
	}
	return questions
}

// conclude needs the questions answered.
func (a *application) conclude() report.Result {
	result := a.result()
	result.Notes = a.notes
	for _, q := range a.questions() {
		a.err = cmp.Or(a.err, q.Err)
	}
	if a.err != nil || a.unserved != nil {
		result.Conclude(reviewv1.Verdict{Decision: ptr.Deref(a.unserved, reviewv1.Decision{})}, a.err)
		return result
	}

	answer := a.request.Answer
	if a.refusal != "" {
		answer.Decision, answer.Outlook = reviewv1.Decision{Reason: reviewv1.ReasonRefusedByCluster, Message: a.refusal}, nil
	}
	if again := a.again; again != nil && !again.Answer.Allowed {
		result.Note("it exists, but could not be created again (%s): %s", again.Answer.Reason, again.Answer.Message)
	} else if a.offspring != nil && answer.Allowed {
		answer = a.withOffspring(answer, &result)
	}
	if a.existing == nil && answer.Allowed {
		for _, change := range claims.Of(a.Object).Changes(a.Object, answer.Admitted) {
			result.Changes = append(result.Changes, change.Text)
		}
	}
	result.Classes = answer.Classes
	result.Conclude(answer.Verdict, nil)
	result.NoteIfOutsideTenants()
	return result
}

// withOffspring returns the answer for a template that is itself allowed.
func (a *application) withOffspring(answer ask.Answer, result *report.Result) ask.Answer {
	made := a.offspring.Answer
	if pods := a.offspring.Count; made.Passed > 0 {
		result.Note("this holds for %d of the %d new Pods that use it", pods-made.Passed, pods)
	}
	switch {
	case made.Allowed && a.existing != nil && !a.isStored && a.offspring.PolicyOnly && answer.Outlook.Is(reviewv1.Waiting):
		// No new Pod needs devices, and those in use may be its own Pods'.
		answer.Outlook = nil
	case made.Allowed:
		answer.Outlook = cmp.Or(made.Outlook, answer.Outlook)
	case a.existing != nil && a.offspring.PolicyOnly:
		result.Note("it exists, but Kubernetes can make no more claims from it (%s): %s", made.Reason, made.Message)
	default:
		result.Note(report.ControllerRefused)
		return made
	}
	return answer
}
