package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/claimcheck/claimcheck/internal/state"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

func (e *examination) checkCapsule(ctx context.Context) error {
	if e.capsule == (state.CapsuleWebhooks{}) {
		return nil
	}
	// While claimcheck only observes, Capsule must go on enforcing.
	enforces := slices.ContainsFunc(e.webhooks, func(hook webhook) bool {
		return stageOf(&hook) == "validate" && len(hook.Rules) > 0 && !isRollingOut(&hook)
	})
	for _, own := range []struct {
		name       string
		advice     state.Advice
		registered bool
	}{{"claim webhook", state.CapsuleClaimAdvice, e.capsule.Claims}, {"device webhook", state.CapsuleDeviceAdvice, e.capsule.Devices}} {
		problem, remedy := own.advice.Problem, own.advice.Remedy
		switch {
		case !enforces && !own.registered:
			problem, remedy = "neither Capsule nor claimcheck enforces in all namespaces", "turn Capsule's webhook on again until claimcheck has enforcement.mode=enforce"
		case !enforces || !own.registered:
			problem = ""
		}
		e.conclude("Capsule", own.name, problem, remedy)
	}
	var stripped []string
	for _, object := range e.tenants {
		if tenant.SeemsToHaveLostRules(object.(*tenant.Tenant)) {
			stripped = append(stripped, object.GetName())
		}
	}
	e.conclude("Capsule", "stored rules", listing("Capsule has dropped a rule on storage or devices from these Tenants", stripped), "put each such rule in a ClaimPolicy")
	return e.checkCapsuleController(ctx)
}

// checkCapsuleController looks for the service account that the namespace guard lets pass.
func (e *examination) checkCapsuleController(ctx context.Context) error {
	deployment, err := get[appsv1.Deployment](ctx, e, appsv1.SchemeGroupVersion.WithResource("deployments"), e.namespace(), installationName)
	if deployment == nil {
		return err
	}
	var user string
	for _, argument := range deployment.Spec.Template.Spec.Containers[0].Args {
		if value, found := strings.CutPrefix(argument, "--capsule-controller="); found {
			user = value
		}
	}
	var problem string
	if namespace, name, notAnAccount := serviceaccount.SplitUsername(cmp.Or(user, engine.DefaultOptions().Controller)); notAnAccount == nil {
		var account *corev1.ServiceAccount
		if account, err = get[corev1.ServiceAccount](ctx, e, corev1.SchemeGroupVersion.WithResource("serviceaccounts"), namespace, name); account == nil {
			problem = fmt.Sprintf("claimcheck takes Capsule's controller for the service account %s/%s, which does not exist", namespace, name)
		}
	}
	e.conclude("Capsule", "controller", problem, "set capsule.controller=system:serviceaccount:NAMESPACE:NAME in claimcheck's chart")
	return err
}
