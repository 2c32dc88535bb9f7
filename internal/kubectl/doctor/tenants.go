package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/state"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// checkRules looks for the two CRDs, and for stored rules that are invalid.
func (e *examination) checkRules(ctx context.Context) error {
	validator := engine.New(nil, engine.DefaultOptions())
	policies, err := e.cluster.List(ctx, kinds.ClaimPolicy, "")
	if err != nil {
		return err
	}
	invalid := map[*kinds.Kind][]string{}
	for _, object := range slices.Concat(e.tenants, policies) {
		if len(validator.ValidateRules(object)) > 0 {
			invalid[kinds.Of(object)] = append(invalid[kinds.Of(object)], object.GetName())
		}
	}
	for _, crd := range []struct {
		kind *kinds.Kind
		file string
	}{{kinds.Tenant, "artifacts/tenant-crd.yaml"}, {kinds.ClaimPolicy, "artifacts/chart/files/claimpolicy-crd.yaml"}} {
		served, err := e.cluster.Serves(ctx, crd.kind.APIVersions[0])
		switch {
		case err != nil:
			return err
		case !served:
			e.conclude("Rules", crd.kind.Resource, "the CRD is not installed", "kubectl create -f "+crd.file)
		default:
			e.conclude("Rules", crd.kind.Resource, listing("these are invalid, and deny what they could have judged", invalid[crd.kind]),
				fmt.Sprintf("correct what this shows: kubectl get %s -o yaml | kubectl claimcheck check -f -", crd.kind.Resource))
		}
	}
	return nil
}

// checkSelectors looks for Tenants' namespaces that the webhooks are not called for.
func (e *examination) checkSelectors(context.Context) error {
	var selectors []labels.Selector
	for _, hook := range e.webhooks {
		if selector, err := metav1.LabelSelectorAsSelector(hook.NamespaceSelector); err == nil && len(hook.Rules) > 0 {
			selectors = append(selectors, selector)
		}
	}
	var unlabelled, exempt []string
	for _, namespace := range e.namespaces {
		_, labelled := namespace.GetLabels()[tenant.Label]
		switch {
		case !labelled && slices.ContainsFunc(namespace.GetOwnerReferences(), tenant.IsReferenceToOne):
			unlabelled = append(unlabelled, namespace.GetName())
		case labelled && slices.ContainsFunc(selectors, func(s labels.Selector) bool { return !s.Matches(labels.Set(namespace.GetLabels())) }):
			exempt = append(exempt, namespace.GetName())
		}
	}
	e.conclude("Namespaces", "labelled", listing("these are owned by a Tenant but lack its label, so no policy applies there", unlabelled),
		"kubectl label namespace NAME "+tenant.Label+"=TENANT")
	e.conclude("Namespaces", "selected", listing("something has changed a webhook's namespaceSelector, and these Tenants' namespaces escape it", exempt),
		"remove the label that exempts them, and have whatever edits webhooks leave the configurations named claimcheck alone")
	return nil
}

func (e *examination) checkCapsule(ctx context.Context) error {
	if e.capsule == (state.CapsuleWebhooks{}) {
		return nil
	}
	// While claimcheck only observes, Capsule must go on enforcing.
	enforces := slices.ContainsFunc(e.webhooks, func(hook webhook) bool {
		return stageOf(&hook) == "validate" && len(hook.Rules) > 0 && !isRollingOut(&hook)
	})
	for _, own := range []struct {
		name, advice string
		registered   bool
	}{{"claim webhook", state.CapsuleClaimAdvice, e.capsule.Claims}, {"device webhook", state.CapsuleDeviceAdvice, e.capsule.Devices}} {
		problem, remedy, _ := strings.Cut(own.advice, "; an administrator can ")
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
