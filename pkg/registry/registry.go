// Package registry serves the reviews as create-only resources: authorize, get the answer, fill in
// the status. Nothing is stored.
package registry

import (
	"context"
	"fmt"
	"strings"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/klog/v2"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// Reviewer answers one kind of review.
type Reviewer interface {
	// Resource is the plural under which the review is served and authorized.
	Resource() string
	New() reviewv1.Review
	// Answer replaces the review's status. A bad question is an API error of the type Invalid, and
	// any other error means that it cannot tell.
	Answer(ctx context.Context, caller authenticationv1.UserInfo, review reviewv1.Review) error
	// Caveats returns what in the cluster may make the real request fare differently.
	Caveats(namespace string) []string
}

// REST is the storage of one kind of review.
type REST struct {
	reviewer   Reviewer
	authorizer authorizer.UnconditionalAuthorizer
}

var _ interface {
	rest.Storage
	rest.Creater
	rest.Scoper
	rest.SingularNameProvider
} = &REST{}

// NewREST takes the authorizer that decides the verb "inspect".
func NewREST(reviewer Reviewer, authorizer authorizer.UnconditionalAuthorizer) *REST {
	return &REST{reviewer, authorizer}
}

// New implements rest.Storage.
func (r *REST) New() runtime.Object { return r.reviewer.New() }

// Destroy implements rest.Storage.
func (r *REST) Destroy() {}

// NamespaceScoped implements rest.Scoper.
func (r *REST) NamespaceScoped() bool { return true }

// GetSingularName implements rest.SingularNameProvider.
func (r *REST) GetSingularName() string { return strings.TrimSuffix(r.reviewer.Resource(), "s") }

// Create answers the review.
func (r *REST) Create(ctx context.Context, object runtime.Object, _ rest.ValidateObjectFunc, _ *metav1.CreateOptions) (runtime.Object, error) {
	review, ok := object.(reviewv1.Review)
	if !ok {
		return nil, apierrors.NewBadRequest("the body is not a review")
	}
	caller, ok := request.UserFrom(ctx)
	if !ok {
		return nil, apierrors.NewUnauthorized("the request has no user")
	}
	mayInspect := sync.OnceValue(func() error { return r.authorizeInspect(ctx, caller) })
	if review.NeedsInspect() && mayInspect() != nil {
		return nil, mayInspect()
	}

	err := r.reviewer.Answer(ctx, userInfo(caller), review)
	if apierrors.IsInvalid(err) {
		return nil, err
	}
	if err != nil {
		klog.ErrorS(err, "Cannot answer a review", "resource", r.reviewer.Resource(), "namespace", review.GetNamespace())
		return nil, apierrors.NewServiceUnavailable("claimcheck cannot tell: " + err.Error())
	}
	for _, verdict := range review.Verdicts() {
		if (verdict.Detail != "" || len(verdict.Trace) > 0) && mayInspect() != nil {
			klog.V(1).InfoS("Withheld the detail of a review", "namespace", review.GetNamespace(), "reason", verdict.Reason, "detail", verdict.Detail)
			withhold(verdict)
		}
	}
	warnOfTrouble(ctx, review.Verdicts())
	for _, caveat := range r.reviewer.Caveats(review.GetNamespace()) {
		warning.AddWarning(ctx, "", caveat)
	}
	review.SetManagedFields(nil)
	return review, nil
}

// withhold takes out what is only for those who may inspect.
func withhold(verdict *reviewv1.Verdict) {
	verdict.Detail = ""
	for i := range verdict.Trace {
		if entry := &verdict.Trace[i]; entry.Public != nil {
			entry.Step, entry.Message = entry.Public.Step, entry.Public.Message
		}
	}
}

// warnOfTrouble lets those who do not read the status see it.
func warnOfTrouble(ctx context.Context, verdicts []*reviewv1.Verdict) {
	const mostWarnings = 10
	given := 0
	for _, verdict := range verdicts {
		if text := verdict.Warning(); text != "" && given < mostWarnings {
			warning.AddWarning(ctx, "", text)
			given++
		}
	}
}

// authorizeInspect asks without a namespace, so that only a cluster-wide grant counts.
func (r *REST) authorizeInspect(ctx context.Context, caller user.Info) error {
	decision, _, err := r.authorizer.Authorize(ctx, authorizer.AttributesRecord{
		User: caller, Verb: reviewv1.VerbInspect, ResourceRequest: true,
		APIGroup: reviewv1.GroupName, APIVersion: reviewv1.SchemeGroupVersion.Version, Resource: r.reviewer.Resource(),
	})
	switch {
	case decision == authorizer.DecisionAllow:
		return nil
	case err != nil:
		return apierrors.NewInternalError(fmt.Errorf("checking the verb %q: %w", reviewv1.VerbInspect, err))
	default:
		return apierrors.NewForbidden(schema.GroupResource{Group: reviewv1.GroupName, Resource: r.reviewer.Resource()}, "", fmt.Errorf(
			"spec.user and spec.assume need the verb %q cluster-wide, which user %q lacks; the ClusterRole claimcheck-inspect grants it",
			reviewv1.VerbInspect, caller.GetName()))
	}
}

func userInfo(caller user.Info) authenticationv1.UserInfo {
	info := authenticationv1.UserInfo{Username: caller.GetName(), UID: caller.GetUID(), Groups: caller.GetGroups()}
	if extra := caller.GetExtra(); len(extra) > 0 {
		info.Extra = make(map[string]authenticationv1.ExtraValue, len(extra))
		for key, values := range extra {
			info.Extra[key] = values
		}
	}
	return info
}
