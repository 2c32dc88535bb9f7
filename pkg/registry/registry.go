// Package registry serves the reviews as create-only resources: authorize, ask the engine, fill in
// the status. Nothing is stored.
package registry

import (
	"context"
	"fmt"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/klog/v2"

	"github.com/claimcheck/claimcheck/internal/server/limit"
	"github.com/claimcheck/claimcheck/internal/server/metrics"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Config is what a review needs.
type Config struct {
	Engine     *engine.Engine
	Authorizer authorizer.UnconditionalAuthorizer
	// Caveats returns what in the cluster may make the real request fare differently.
	Caveats func() []string
}

// Storage is a create-only resource.
type Storage interface {
	rest.Storage
	rest.Creater
	rest.Scoper
	rest.SingularNameProvider
}

// review is the storage of one kind of review, R.
type review[R engine.Object] struct {
	Config
	kind, resource string
	empty          func() R
	inspection     func(R) *reviewv1.Inspection
	validate       func(R) field.ErrorList
	// answer replaces the review's status, and returns the verdict inside it.
	answer func(context.Context, authenticationv1.UserInfo, R) (*reviewv1.Verdict, error)
}

func (r *review[R]) New() runtime.Object     { return r.empty() }
func (r *review[R]) Destroy()                {}
func (r *review[R]) NamespaceScoped() bool   { return true }
func (r *review[R]) GetSingularName() string { return strings.ToLower(r.kind) }

func (r *review[R]) Create(ctx context.Context, object runtime.Object, _ rest.ValidateObjectFunc, _ *metav1.CreateOptions) (runtime.Object, error) {
	started := time.Now()
	question, ok := object.(R)
	if !ok {
		return nil, apierrors.NewBadRequest("the body is not a " + r.kind)
	}
	caller, ok := request.UserFrom(ctx)
	if !ok {
		return nil, apierrors.NewUnauthorized("the request has no user")
	}
	inspecting := r.inspection(question).NeedsInspect()
	if inspecting {
		if err := r.authorizeInspect(ctx, caller); err != nil {
			return nil, err
		}
	}
	if errs := r.validate(question); len(errs) > 0 {
		return nil, apierrors.NewInvalid(schema.GroupKind{Group: reviewv1.GroupName, Kind: r.kind}, question.GetName(), limit.Errors(errs))
	}

	verdict, err := r.answer(ctx, userInfo(caller), question)
	metrics.Decided("review", r.kind, started, verdict.Reason, err)
	if err != nil {
		klog.ErrorS(err, "Cannot answer a review", "kind", r.kind, "namespace", question.GetNamespace())
		return nil, apierrors.NewServiceUnavailable("claimcheck cannot tell: " + err.Error())
	}
	if !inspecting && verdict.Detail != "" && r.authorizeInspect(ctx, caller) != nil {
		klog.V(1).InfoS("Withheld the detail of a review", "namespace", question.GetNamespace(), "reason", verdict.Reason, "detail", verdict.Detail)
		verdict.Detail = ""
	}
	if !verdict.Allowed {
		warning.AddWarning(ctx, "", fmt.Sprintf("%s (%s): %s", reviewv1.DenialWarning, verdict.Reason, verdict.Message))
	}
	for _, caveat := range r.Caveats() {
		warning.AddWarning(ctx, "", caveat)
	}
	question.SetManagedFields(nil)
	return question, nil
}

// authorizeInspect asks without a namespace, so that only a cluster-wide grant counts.
func (r *review[R]) authorizeInspect(ctx context.Context, caller user.Info) error {
	decision, _, err := r.Authorizer.Authorize(ctx, authorizer.AttributesRecord{
		User: caller, Verb: reviewv1.VerbInspect, ResourceRequest: true,
		APIGroup: reviewv1.GroupName, APIVersion: reviewv1.SchemeGroupVersion.Version, Resource: r.resource,
	})
	switch {
	case decision == authorizer.DecisionAllow:
		return nil
	case err != nil:
		return apierrors.NewInternalError(fmt.Errorf("checking the verb %q: %w", reviewv1.VerbInspect, err))
	default:
		return apierrors.NewForbidden(schema.GroupResource{Group: reviewv1.GroupName, Resource: r.resource}, "", fmt.Errorf(
			"spec.user, spec.assume and spec.trace need the verb %q cluster-wide, which user %q lacks; the ClusterRole claimcheck-inspect grants it",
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
