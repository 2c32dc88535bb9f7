package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// alwaysGuarded has DRA's admin-access label also as Kubernetes 1.33 spelt it.
var alwaysGuarded = []string{tenant.Label, resourcev1.DRAAdminNamespaceLabelKey, "resource.k8s.io/admin-access"}

// NamespaceUpdate is a request to create or update a namespace.
type NamespaceUpdate struct {
	User authenticationv1.UserInfo
	// Old is nil on creation.
	Namespace, Old *corev1.Namespace
	// BesideCapsule is set while Capsule's own webhook guards the tenant label.
	BesideCapsule bool
	// MayUpdateTenant reports whether the user has the verb "update" on a Tenant, or on all for "".
	MayUpdateTenant func(ctx context.Context, name string) (bool, error)
}

// NamespaceChange is the namespace guard. It refuses a change to the labels that decide what a
// namespace may claim, unless the caller may update each Tenant concerned.
func (e *Engine) NamespaceChange(ctx context.Context, update NamespaceUpdate) (reviewv1.Verdict, error) {
	if update.BesideCapsule && e.isController(&update.User) {
		return allowed(), nil
	}
	for _, name := range update.tenants() {
		key, err := e.firstGuarded(ctx, &update, name)
		if err != nil {
			return reviewv1.Verdict{}, err
		}
		if key == "" {
			continue
		}
		if may, err := update.MayUpdateTenant(ctx, name); !may {
			return deny(reviewv1.ReasonForbidden,
				`the label %q decides what namespace %q may claim, so setting, changing or removing it needs the verb "update" on Tenant %q; ask an administrator`,
				key, update.Namespace.Name, name).verdict(), err
		}
	}
	return allowed(), nil
}

func (u *NamespaceUpdate) labelsBefore() map[string]string {
	if u.Old == nil {
		return nil
	}
	return u.Old.Labels
}

// tenants returns the namespace's Tenant before and after the update.
func (u *NamespaceUpdate) tenants() (names []string) {
	for _, side := range []map[string]string{u.labelsBefore(), u.Namespace.Labels} {
		if name, labelled := side[tenant.Label]; labelled {
			names = append(names, name)
		}
	}
	return slices.Compact(names)
}

// changedFor returns the labels that change as the Tenant sees it: all, if the namespace joins it.
func (u *NamespaceUpdate) changedFor(tenantName string) []string {
	before := u.labelsBefore()
	if name, labelled := before[tenant.Label]; !labelled || name != tenantName {
		before = nil
	}
	changed := changedKeys(before, u.Namespace.Labels)
	if u.BesideCapsule {
		// Capsule decides who may join a Tenant, and under which name.
		changed = slices.DeleteFunc(changed, func(key string) bool { return key == tenant.Label || key == corev1.LabelMetadataName })
	}
	return changed
}

// firstGuarded returns a label whose change needs the right to update the Tenant, or "".
func (e *Engine) firstGuarded(ctx context.Context, update *NamespaceUpdate, tenantName string) (string, error) {
	changed := update.changedFor(tenantName)
	if len(changed) == 0 {
		return "", nil
	}
	if slices.Contains(changed, tenant.Label) {
		return tenant.Label, nil
	}
	policy, err := e.policyOf(ctx, tenantName)
	if err != nil {
		return "", fmt.Errorf("reading the namespace's Tenant: %w", err)
	}
	if policy == nil {
		// Without the Tenant, nobody can tell which labels its rules will read.
		return changed[0], nil
	}
	var fromCapsule []tenant.CapsuleLabel
	if update.BesideCapsule && update.Old == nil {
		fromCapsule = tenant.CapsuleLabels(policy.Tenant)
	}
	for _, key := range changed {
		guarded := slices.Contains(alwaysGuarded, key) || slices.ContainsFunc(policy.rules().blocks, func(b *block) bool { return b.readsLabel(key) })
		if guarded && !slices.ContainsFunc(fromCapsule, func(label tenant.CapsuleLabel) bool { return explains(label, key, update.Namespace) }) {
			return key, nil
		}
	}
	return "", nil
}

// explains reports whether the namespace has the key because the Tenant says so. Capsule's webhook
// adds such labels to the creator's own request.
func explains(label tenant.CapsuleLabel, key string, namespace *corev1.Namespace) bool {
	if label.Key != key {
		return false
	}
	if label.Selector != nil {
		selector := compileSelector(label.Selector)
		if selector == nil || !selector.Matches(labels.Set(namespace.Labels)) {
			return false
		}
	}
	// Capsule renders a template itself, and overwrites the creator's value unless it is a default.
	return label.Value == namespace.Labels[key] || isTemplate(label.Value) && !label.IsDefault
}

func (b *block) readsLabel(key string) bool {
	return len(b.Faults.NamespaceSelector) > 0 ||
		slices.ContainsFunc(tenant.Terms(b.NamespaceSelector), func(term metav1.LabelSelectorRequirement) bool { return term.Key == key })
}

func changedKeys(before, after map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(labels.Merge(before, after))), func(key string) bool {
		was, had := before[key]
		is, has := after[key]
		return had == has && was == is
	})
}

// CapsuleLetsJoin reports whether the user is among those whom Capsule lets create a namespace of the Tenant.
func (e *Engine) CapsuleLetsJoin(ctx context.Context, user authenticationv1.UserInfo, tenantName string) (bool, error) {
	policy, err := e.state.Policy(ctx, tenantName)
	if policy == nil {
		return false, err
	}
	v := &evaluation{Engine: e, tenancy: tenancy{policy: policy}, ctx: ctx, request: Request{User: user}}
	for _, audience := range []string{tenant.CustomController, tenant.CustomTenantOwner, tenant.CustomAdministrator} {
		if member, err := v.isMember(audience); member || err != nil {
			return member, err
		}
	}
	return false, nil
}
