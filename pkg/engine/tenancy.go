package engine

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// tenancy says whose a namespace is.
type tenancy struct {
	namespace *corev1.Namespace
	policy    *Policy
	// unresolved is set if the namespace is missing, or its Tenant cannot be told.
	unresolved *denial
}

func (t *tenancy) isOutsideTenants() bool { return t.policy == nil && t.unresolved == nil }

func (t *tenancy) isOf(tenantName string) bool {
	return t.policy != nil && t.tenantName() == tenantName
}

func (t *tenancy) tenantName() string {
	if t.policy == nil {
		return ""
	}
	return t.policy.Tenant.Name
}

func (e *Engine) resolve(ctx context.Context, name string) (tenancy, error) {
	namespace, err := e.state.Namespace(ctx, name)
	if err != nil {
		return tenancy{}, fmt.Errorf("reading namespace %q: %w", name, err)
	}
	if namespace == nil {
		return tenancy{unresolved: deny(reviewv1.ReasonNamespaceNotFound,
			"namespace %q does not exist; check the name, or create it", name)}, nil
	}
	label, labelled := namespace.Labels[tenant.Label]
	if !labelled {
		return tenancy{namespace: namespace}, nil
	}
	unresolved := func(problem, detail string) (tenancy, error) {
		refused := deny(reviewv1.ReasonTenantUnresolved,
			"the Tenant of namespace %q cannot be told: its label %s %s; ask an administrator to correct it", name, tenant.Label, problem)
		return tenancy{namespace: namespace, unresolved: refused.withDetail("%s", detail)}, nil
	}
	if label == "" {
		return unresolved("is empty", "")
	}
	for _, owner := range namespace.OwnerReferences {
		if tenant.IsTenantReference(owner) && owner.Name != label {
			return unresolved("contradicts its owner reference", fmt.Sprintf("the label names Tenant %q, the owner reference %q", label, owner.Name))
		}
	}
	policy, err := e.policyOf(ctx, label)
	if err != nil {
		return tenancy{}, fmt.Errorf("reading the Tenant of namespace %q: %w", name, err)
	}
	if policy == nil {
		return unresolved("names no Tenant", fmt.Sprintf("there is no Tenant %q", label))
	}
	return tenancy{namespace: namespace, policy: policy}, nil
}
