package webhook

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/claimcheck/claimcheck/internal/server/limit"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

func (w *webhooks) namespace(ctx context.Context, _ stage, r *request[*corev1.Namespace]) (answer, error) {
	if guarded, err := w.CapsuleGuardsNamespaces(ctx); guarded || err != nil {
		return answer{Verdict: allowed}, err
	}
	verdict, err := w.Engine.NamespaceChange(ctx, r.Object, r.OldObject, func(ctx context.Context, name string) (bool, error) {
		decision, _, err := w.Authorizer.Authorize(ctx, authorizer.AttributesRecord{
			User: asUser(&r.UserInfo), Verb: "update", ResourceRequest: true,
			APIGroup: tenant.SchemeGroupVersion.Group, APIVersion: tenant.SchemeGroupVersion.Version, Resource: tenant.Resource, Name: name,
		})
		return decision == authorizer.DecisionAllow, err
	})
	return answer{Verdict: verdict}, err
}

func asUser(info *authenticationv1.UserInfo) user.Info {
	extra := make(map[string][]string, len(info.Extra))
	for key, values := range info.Extra {
		extra[key] = values
	}
	return &user.DefaultInfo{Name: info.Username, UID: info.UID, Groups: info.Groups, Extra: extra}
}

func (w *webhooks) tenant(_ context.Context, _ stage, r *request[*tenant.Tenant]) (answer, error) {
	a := answer{Verdict: allowed, warnings: w.TenantCaveats()}
	if errs := w.Engine.ValidateTenant(r.Object, r.OldObject); len(errs) > 0 {
		a.Decision = reviewv1.Decision{Reason: reviewv1.ReasonInvalidPolicy}
		a.status = &apierrors.NewInvalid(tenant.SchemeGroupVersion.WithKind(tenant.Kind).GroupKind(), r.Object.Name, limit.Errors(errs)).ErrStatus
	}
	return a, nil
}
