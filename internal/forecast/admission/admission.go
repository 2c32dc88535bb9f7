// Package admission forecasts Kubernetes' own admission of claims: the namespace's life cycle,
// validation, limit ranges, resizing and quota. test/agreement holds it to kube-apiserver.
package admission

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/claimcheck/claimcheck/internal/state"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Request is a claim as the mutating webhooks leave it.
type Request struct {
	Object engine.Object
	// Old is the stored claim, for an update.
	Old engine.Object
	// Complete says that a field which is left out is really missing.
	Complete bool
}

// Refusal is nil where Kubernetes lets a request pass.
type Refusal = *reviewv1.Decision

func refuse(reason reviewv1.Reason, format string, args ...any) Refusal {
	return &reviewv1.Decision{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Rules are what Kubernetes demands of one kind of claim.
type Rules interface {
	// check runs what comes between the mutating and the validating webhooks.
	check(context.Context, *Chain, Request) (Refusal, error)
	meter() *meter
}

// Chain admits the claims of one namespace in turn. It is not safe for concurrent use.
type Chain struct {
	cluster    state.Cluster
	namespace  *corev1.Namespace
	ledger     ledger
	ranges     []*corev1.LimitRange
	rangesRead bool
	selectors  selectorChecks
}

// NewChain takes what earlier claims have added to the namespace's quotas.
func NewChain(cluster state.Cluster, namespace *corev1.Namespace, earlier []reviewv1.QuotaUse) *Chain {
	return &Chain{cluster: cluster, namespace: namespace, ledger: ledger{earlier: earlier}}
}

// CheckNamespace is the step before all webhooks.
func (c *Chain) CheckNamespace(request Request) Refusal {
	if request.Old == nil && (c.namespace.Status.Phase == corev1.NamespaceTerminating || c.namespace.DeletionTimestamp != nil) {
		return refuse(reviewv1.ReasonNamespaceTerminating, "namespace %q is being deleted, so nothing can be created in it; wait until it is gone, and create it again", c.namespace.Name)
	}
	return nil
}

// Check is the steps between the mutating and the validating webhooks.
func (c *Chain) Check(ctx context.Context, rules Rules, request Request) (Refusal, error) {
	return rules.check(ctx, c, request)
}

var (
	metadataPath = field.NewPath("metadata")
	specPath     = field.NewPath("spec")
)

func validateMetadata(object metav1.Object) field.ErrorList {
	meta := metav1.ObjectMeta{
		Name: engine.NameOf(object), GenerateName: object.GetGenerateName(), Labels: object.GetLabels(), Annotations: object.GetAnnotations(),
		OwnerReferences: object.GetOwnerReferences(), Finalizers: object.GetFinalizers(),
	}
	return apivalidation.ValidateObjectMeta(&meta, false, apivalidation.NameIsDNSSubdomain, metadataPath)
}

func validateName(name string, isValid apivalidation.ValidateNameFunc, path *field.Path) (errs field.ErrorList) {
	if name == "" {
		return field.ErrorList{field.Required(path, "")}
	}
	for _, message := range isValid(name, false) {
		errs = append(errs, field.Invalid(path, name, message))
	}
	return errs
}

// invalid returns nil if the errors leave nothing to refuse the request for.
func invalid(request Request, errs field.ErrorList) Refusal {
	const mostErrors, longestMessage = 5, 2000
	if !request.Complete {
		errs = errs.Filter(field.NewErrorTypeMatcher(field.ErrorTypeRequired))
	}
	if len(errs) == 0 {
		return nil
	}
	return refuse(reviewv1.ReasonInvalid, "%.*s", longestMessage, errs[:min(len(errs), mostErrors)].ToAggregate().Error())
}
