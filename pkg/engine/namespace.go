package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// alwaysGuarded has DRA's admin-access label also as Kubernetes 1.33 spelt it.
var alwaysGuarded = []string{tenant.Label, resourcev1.DRAAdminNamespaceLabelKey, "resource.k8s.io/admin-access"}

// GuardedLabel is a change to a namespace that needs the verb "update" on a Tenant.
type GuardedLabel struct {
	Key string
	// Tenant is empty if the tenant label is, which needs the verb on all Tenants.
	Tenant string
}

// GuardedLabels returns one guarded change for each Tenant concerned. old is nil on creation.
func (e *Engine) GuardedLabels(ctx context.Context, namespace, old *corev1.Namespace) ([]GuardedLabel, error) {
	var before map[string]string
	if old != nil {
		before = old.Labels
	}
	changed := changedKeys(before, namespace.Labels)
	var guarded []GuardedLabel
	for _, side := range []map[string]string{before, namespace.Labels} {
		name, labelled := side[tenant.Label]
		if !labelled || len(guarded) > 0 && guarded[0].Tenant == name {
			continue
		}
		key, err := e.firstGuarded(ctx, name, changed)
		if err != nil {
			return nil, err
		}
		if key != "" {
			guarded = append(guarded, GuardedLabel{Key: key, Tenant: name})
		}
	}
	return guarded, nil
}

func (e *Engine) firstGuarded(ctx context.Context, tenantName string, changed []string) (string, error) {
	for _, key := range alwaysGuarded {
		if slices.Contains(changed, key) {
			return key, nil
		}
	}
	if len(changed) == 0 {
		return "", nil
	}
	policy, err := e.state.Policy(ctx, tenantName)
	if err != nil {
		return "", fmt.Errorf("reading the namespace's Tenant: %w", err)
	}
	for _, key := range changed {
		// Without the Tenant, nobody can tell which labels its rules will read.
		if policy == nil || slices.ContainsFunc(policy.rules().blocks, func(b *block) bool { return b.readsLabel(key) }) {
			return key, nil
		}
	}
	return "", nil
}

func (b *block) readsLabel(key string) bool {
	if len(b.Faults.NamespaceSelector) > 0 {
		return true
	}
	if b.NamespaceSelector == nil {
		return false
	}
	_, read := b.NamespaceSelector.MatchLabels[key]
	return read || slices.ContainsFunc(b.NamespaceSelector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key == key })
}

func changedKeys(before, after map[string]string) []string {
	all := map[string]string{}
	maps.Copy(all, before)
	maps.Copy(all, after)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(key string) bool {
		was, had := before[key]
		is, has := after[key]
		return had == has && was == is
	})
}
