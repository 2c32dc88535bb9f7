package doctor

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/claimcheck/claimcheck/internal/kinds"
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
		case !labelled && slices.ContainsFunc(namespace.GetOwnerReferences(), tenant.IsTenantReference):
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
