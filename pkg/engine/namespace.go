package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// alwaysGuarded has DRA's admin-access label also as Kubernetes 1.33 spelt it.
var alwaysGuarded = []string{tenant.Label, resourcev1.DRAAdminNamespaceLabelKey, "resource.k8s.io/admin-access"}

// MayUpdateTenant reports whether the caller has the verb "update" on a Tenant, or on all for "".
type MayUpdateTenant func(ctx context.Context, name string) (bool, error)

// NamespaceChange refuses a change to the labels that decide what a namespace may claim, unless the
// caller may update each Tenant concerned. old is nil on creation.
func (e *Engine) NamespaceChange(ctx context.Context, namespace, old *corev1.Namespace, mayUpdate MayUpdateTenant) (reviewv1.Verdict, error) {
	var before map[string]string
	if old != nil {
		before = old.Labels
	}
	changed := changedKeys(before, namespace.Labels)
	var concerned []string
	for _, side := range []map[string]string{before, namespace.Labels} {
		if name, labelled := side[tenant.Label]; labelled {
			concerned = append(concerned, name)
		}
	}
	for _, name := range slices.Compact(concerned) {
		key, err := e.firstGuarded(ctx, name, changed)
		if err != nil {
			return reviewv1.Verdict{}, err
		}
		if key == "" {
			continue
		}
		if may, err := mayUpdate(ctx, name); !may {
			return deny(reviewv1.ReasonForbidden,
				`the label %q decides what namespace %q may claim, so setting, changing or removing it needs the verb "update" on Tenant %q; ask an administrator`,
				key, namespace.Name, name).verdict(), err
		}
	}
	return allowed(), nil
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
