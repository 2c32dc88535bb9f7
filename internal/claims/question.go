package claims

import (
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/claimcheck/claimcheck/internal/forecast"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Question is a request for any kind of claim.
type Question struct {
	Namespace string
	Object    engine.Object
	// Update is only for a kind whose updates are judged. Old is optional even then.
	Update bool
	Old    engine.Object
	reviewv1.Inspection
}

// Answer is what admission would do with a Question.
type Answer = engine.ClaimResult

// answer builds the request that the webhooks would see, and hands that to the engine.
func answer(ctx context.Context, e *engine.Engine, caller authenticationv1.UserInfo, q Question) (Answer, error) {
	e, err := forecast.Assuming(ctx, e, q.Namespace, q.Assume)
	if err != nil {
		return Answer{}, err
	}
	request := engine.ClaimRequest{Object: q.Object, Old: q.Old, Request: engine.Request{
		Operation: admissionv1.Create, Namespace: q.Namespace, User: forecast.Subject(caller, &q.Inspection), Predicted: true, Trace: q.Trace,
	}}
	if q.Update {
		request.Operation = admissionv1.Update
	}
	kind := Of(q.Object)
	if err := kind.Submit(ctx, e.State(), &request); err != nil {
		return Answer{}, err
	}
	return e.Claim(ctx, kind.Judge(), engine.Admit, request)
}
