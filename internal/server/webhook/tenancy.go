package webhook

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/claimcheck/claimcheck/internal/kinds"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/review/validation"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

func (w *webhooks) namespace(ctx context.Context, _ stage, r *request) (answer, error) {
	besideCapsule, err := w.CapsuleGuardsNamespaces(ctx)
	if err != nil {
		return answer{}, err
	}
	update := engine.NamespaceUpdate{User: r.UserInfo, Namespace: r.Object.(*corev1.Namespace), BesideCapsule: besideCapsule}
	update.Old, _ = r.OldObject.(*corev1.Namespace)
	update.MayUpdateTenant = func(ctx context.Context, name string) (bool, error) {
		decision, _, err := w.Authorizer.Authorize(ctx, authorizer.AttributesRecord{
			User: asUser(&r.UserInfo), Verb: "update", ResourceRequest: true,
			APIGroup: tenant.SchemeGroupVersion.Group, APIVersion: tenant.SchemeGroupVersion.Version, Resource: tenant.Resource, Name: name,
		})
		return decision == authorizer.DecisionAllow, err
	}
	verdict, err := w.Engine.NamespaceChange(ctx, update)
	return answer{Verdict: verdict}, err
}

func asUser(info *authenticationv1.UserInfo) user.Info {
	extra := make(map[string][]string, len(info.Extra))
	for key, values := range info.Extra {
		extra[key] = values
	}
	return &user.DefaultInfo{Name: info.Username, UID: info.UID, Groups: info.Groups, Extra: extra}
}

func (w *webhooks) tenant(_ context.Context, _ stage, r *request) (answer, error) {
	saved := r.Object.(*tenant.Tenant)
	old, _ := r.OldObject.(*tenant.Tenant)
	a := answerForRules(saved, w.Engine.ValidateTenant(saved, old), tenant.Warnings(saved))
	a.warnings = append(w.TenantCaveats(saved), a.warnings...)
	return a, nil
}

func (w *webhooks) claimPolicy(_ context.Context, _ stage, r *request) (answer, error) {
	saved := r.Object.(*tenant.ClaimPolicy)
	return answerForRules(saved, w.Engine.ValidateClaimPolicy(saved), tenant.PolicyWarnings(saved)), nil
}

func answerForRules(saved engine.Object, errs field.ErrorList, warnings []tenant.Warning) answer {
	a := answer{Verdict: allowed}
	if len(errs) > 0 {
		a.Decision = reviewv1.Decision{Reason: reviewv1.ReasonInvalidPolicy}
		a.status = &validation.Invalid(kinds.Of(saved).Best().GroupKind(), saved.GetName(), errs).ErrStatus
	}
	for _, warning := range warnings {
		a.warnings = append(a.warnings, warning.String())
	}
	return a
}
