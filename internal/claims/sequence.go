package claims

import (
	"cmp"
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/internal/forecast/admission"
	"github.com/claimcheck/claimcheck/internal/forecast/outlook"
	"github.com/claimcheck/claimcheck/internal/state"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// sequence answers the questions of one review in turn. Each admitted claim uses up quota, volumes
// and devices for those after it.
type sequence struct {
	engine    *engine.Engine
	cluster   state.Cluster
	caller    authenticationv1.UserInfo
	namespace string
	earlier   reviewv1.Consumption

	// These two are made when a question first needs them.
	chain *admission.Chain
	stock *outlook.Stock
}

func (r Responder) newSequence(ctx context.Context, caller authenticationv1.UserInfo, namespace string, assume *reviewv1.Assumptions, questions ...Question) (*sequence, error) {
	cluster, err := state.ForOneReview(ctx, r.Cluster, namedVolumes(questions, assume))
	if err == nil && assume != nil {
		cluster, err = forecast.Assuming(ctx, r.Engine, cluster, namespace, assume)
	}
	return &sequence{engine: r.Engine.ForReview(cluster), cluster: cluster, caller: caller, namespace: namespace}, err
}

// answerOne is for the reviews that ask about one claim.
func (r Responder) answerOne(ctx context.Context, caller authenticationv1.UserInfo, namespace string, q Question) (Answer, error) {
	s, err := r.newSequence(ctx, caller, namespace, q.Assume)
	if err != nil {
		return Answer{}, err
	}
	return s.answer(ctx, &q)
}

// answer builds the request that the webhooks would see, and takes it through all that follows.
func (s *sequence) answer(ctx context.Context, q *Question) (answer Answer, err error) {
	request := engine.ClaimRequest{Object: q.Object, Old: q.Old, Request: engine.Request{
		Operation: admissionv1.Create, Namespace: s.namespace, User: forecast.Subject(s.caller, &q.Inspection), Predicted: true, Trace: q.Trace,
	}}
	if q.Update {
		request.Operation = admissionv1.Update
	}
	kind := Of(q.Object)
	if err := kind.Submit(ctx, s.cluster, &request); err != nil {
		return answer, err
	}
	if answer.ClaimResult, err = s.engine.Claim(ctx, kind.Judge(), kind.Stages(q.Update), request); err != nil {
		return answer, err
	}
	if !q.PolicyOnly && answer.Reason != reviewv1.ReasonNamespaceNotFound {
		err = s.admit(ctx, q, &request, &answer)
	}
	if q.Freed {
		answer.Decision, answer.Classes = reviewv1.Decision{Allowed: true}, nil
		return answer, err
	}
	if err != nil || !q.Outlook {
		return answer, err
	}
	request.Object = cmp.Or(answer.Mutated, request.Object)
	if answer.Allowed {
		answer.Outlook, err = s.withheldOutlook(ctx, kind, request)
	}
	if err == nil && answer.Outlook == nil {
		err = s.lookAhead(ctx, q, request.Object, &answer)
	}
	return answer, err
}

// withheldOutlook returns nil unless an update that policy does not judge asks for what the subject
// may not claim. Anyone can make up a stored claim, and would else learn of other Tenants' devices.
func (s *sequence) withheldOutlook(ctx context.Context, kind Kind, request engine.ClaimRequest) (outlook.Outlook, error) {
	if request.Old == nil || kind.Stages(true) == engine.Admit || outlook.IsAllocated(request.Object) {
		return nil, nil
	}
	request.Operation, request.Old, request.Trace = admissionv1.Create, nil, false
	created, err := s.engine.Claim(ctx, kind.Judge(), engine.Admit, request)
	if err != nil || created.Allowed {
		return nil, err
	}
	return outlook.Withheld(created.Reason), nil
}

// admit puts Kubernetes' own steps around the policy's verdict, in kube-apiserver's order: the
// namespace, the mutating webhook, validation and limits, the validating webhook, and quota.
func (s *sequence) admit(ctx context.Context, q *Question, request *engine.ClaimRequest, answer *Answer) error {
	if s.chain == nil {
		namespace, err := s.cluster.Namespace(ctx, s.namespace)
		if namespace == nil {
			return err
		}
		s.chain = admission.NewChain(s.cluster, namespace, s.earlier.Quotas)
	}
	kind := Of(q.Object)
	mutated := admission.Request{Object: cmp.Or(answer.Mutated, request.Object), Old: request.Old, Complete: q.Complete}
	if q.Freed {
		return s.chain.Release(ctx, kind.Admission(), mutated.Object, max(1, q.Count))
	}
	if refusal := s.chain.CheckNamespace(mutated); refusal != nil {
		answer.overrule(refusal)
		return nil
	}

	refusal, err := s.chain.Check(ctx, kind.Admission(), mutated)
	if refusal != nil && !answer.Allowed && kind.IsSentForMutation(request) {
		if early, err := s.engine.Claim(ctx, kind.Judge(), engine.Mutate, *request); err != nil || !early.Allowed {
			return err
		}
	}
	if refusal == nil && err == nil && answer.Allowed {
		var admitted int32
		admitted, refusal, err = s.chain.Charge(ctx, kind.Admission(), mutated, max(1, q.Count))
		if refusal != nil {
			answer.Passed = admitted
		}
	}
	if refusal != nil {
		answer.overrule(refusal)
	}
	return err
}

// overrule replaces the policy's decision with Kubernetes'.
func (a *Answer) overrule(refusal admission.Refusal) { a.Decision, a.Detail = *refusal, "" }

// lookAhead hands volumes and devices to the admitted claims of a question, up to the first that gets none.
func (s *sequence) lookAhead(ctx context.Context, q *Question, claim engine.Object, answer *Answer) error {
	admitted := answer.Passed
	if answer.Allowed {
		admitted = max(1, q.Count)
	}
	if s.stock == nil && admitted > 0 {
		s.stock = outlook.NewStock(s.engine, s.cluster, answer.Tenant, s.earlier)
	}
	for served := range admitted {
		before := s.stock.Taken()
		found, err := Of(claim).Outlook(ctx, s.stock, claim, q)
		if err != nil {
			return err
		}
		if answer.Allowed {
			answer.Outlook = found
		}
		if answer.Allowed && !found.Is(reviewv1.Ready) {
			answer.Passed = served
		}
		// If this one has taken nothing, all after it fare the same.
		if s.stock.Taken() == before {
			break
		}
	}
	return nil
}

// consumed returns what all questions so far have used up, with what earlier sets have.
func (s *sequence) consumed() reviewv1.Consumption {
	consumed := s.earlier
	if s.stock != nil {
		consumed = s.stock.Consumed()
		consumed.Quotas = s.earlier.Quotas
	}
	if s.chain != nil {
		consumed.Quotas = s.chain.Quotas()
	}
	return consumed
}
