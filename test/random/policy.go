package random

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	policyv1 "github.com/claimcheck/claimcheck/pkg/apis/policy/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// Spec is a Tenant's spec as it is written.
type Spec struct {
	Owners         []tenant.Subject  `json:"owners,omitempty"`
	StorageClasses *tenant.ClassList `json:"storageClasses,omitempty"`
	DeviceClasses  *tenant.ClassList `json:"deviceClasses,omitempty"`
	Rules          []policyv1.Rule   `json:"rules,omitempty"`
}

var expressions = []string{
	"true",
	"claim.size.isGreaterThan(quantity('3Gi')) || claim.deviceCount > 1",
	"'ReadWriteOnce' in claim.accessModes && !claim.storageClass.startsWith('slow')",
	"request.operation == 'UPDATE'",
	"has(object.spec.dataSourceRef) && object.spec.dataSourceRef.kind == 'VolumeSnapshot'",
	"!has(object.spec.dataSource)",
	"request.userInfo.username != 'bob'",
	"'staff' in request.userInfo.groups",
	"request.kind.version == 'v1' && request.resource.resource.endsWith('claims')",
	"request.name.startsWith('data') && object.metadata.name == request.name",
	"has(object.metadata.labels) && 'tier' in object.metadata.labels",
	"object.kind != 'PersistentVolumeClaim' || object.spec.volumeMode == 'Filesystem' && object.status.phase == 'Pending'",
	"has(object.metadata.finalizers) && 'kubernetes.io/pvc-protection' in object.metadata.finalizers",
	"has(object.spec.storageClassName) && object.spec.storageClassName.startsWith('fast')",
	"has(object.spec.selector) && size(object.spec.selector.matchExpressions) == 1",
	"has(object.spec.resources) && quantity(object.spec.resources.requests.storage).isLessThan(quantity('2Gi'))",
	"has(object.spec.devices) && object.spec.devices.requests.all(r, !has(r.exactly) || r.exactly.count == 1 && r.exactly.allocationMode == 'ExactCount')",
	"has(object.metadata.uid) && timestamp(object.metadata.creationTimestamp) > timestamp('2020-01-01T00:00:00Z')",
	"volume != null && has(volume.spec.claimRef) && volume.spec.claimRef.namespace == 'staging'",
	"volume == null || volume.metadata.labels['capsule.clastix.io/tenant'] == ''",
	"'{{ .namespace.metadata.annotations.team }}' == 'fast'",
}

func (w *World) spec() *Spec {
	spec := &Spec{Owners: []tenant.Subject{{Kind: tenant.SubjectUser, Name: "alice"}}, Rules: some(w, 0, 6, w.rule)}
	if w.chance(40) {
		spec.StorageClasses = w.classList()
		if w.chance(50) {
			spec.StorageClasses.Default = w.class()
		}
	}
	if w.chance(25) {
		spec.DeviceClasses = w.classList()
	}
	return spec
}

func (w *World) classList() *tenant.ClassList {
	list := &tenant.ClassList{Allowed: some(w, 0, 2, w.class), AllowedRegex: oneOf(w, "", "^fast", "low|huge")}
	if w.chance(40) {
		list.LabelSelector = *w.selector()
	}
	return list
}

func (w *World) rule() policyv1.Rule {
	rule := w.Rule(oneOf(w, "allow", "allow", "allow", "deny", "", "audit"))
	if w.chance(35) {
		rule.Enforce.Conditions = w.conditions()
	}
	if w.chance(25) {
		rule.Mutate = []policyv1.Mutation{{Devices: &policyv1.Default{Class: w.class()}, Conditions: w.conditions()}}
	}
	if w.chance(4) {
		rule.Enforce.Action = "permit"
	}
	return rule
}

// Rule returns a valid rule without conditions or templates that can fail.
func (w *World) Rule(action string) policyv1.Rule {
	rule := policyv1.Rule{Enforce: &policyv1.Enforcement{Action: action}}
	if w.chance(25) {
		rule.NamespaceSelector = w.selector()
	}
	if w.chance(25) {
		rule.Audience = some(w, 1, 2, func() tenant.Subject {
			return oneOf(w, []tenant.Subject{{Kind: "User", Name: "bob"}, {Kind: "Group", Name: "staff"}, {Kind: "Group", Name: "system:authenticated"},
				{Kind: "Custom", Name: "TenantOwner"}, {Kind: "Custom", Name: "Administrator"}, {Kind: "ServiceAccount", Name: robot}}...)
		})
	}
	if w.chance(70) {
		rule.Enforce.Storage = &policyv1.Storage{Volumes: some(w, 1, 2, func() tenant.VolumeMatcher { return tenant.VolumeMatcher{Selector: w.selector()} })}
	}
	if w.chance(70) {
		rule.Enforce.Devices = &policyv1.Devices{Classes: some(w, 1, 3, w.classMatcher)}
	}
	return rule
}

func (w *World) conditions() []tenant.Condition {
	return some(w, 0, 2, func() tenant.Condition { return tenant.Condition{Expression: oneOf(w, expressions...)} })
}

func (w *World) classMatcher() tenant.ClassMatcher {
	matcher := tenant.ClassMatcher{Exact: some(w, 0, 1, w.class), Exp: oneOf(w, "", "", "^fast", "o", "^{{ .tenant.metadata.name }}")}
	matcher.Negate = matcher.MatchesByName() && w.chance(20)
	if !matcher.MatchesByName() || w.chance(10) {
		matcher.Selector = w.selector()
	}
	return matcher
}

func (w *World) selector() *metav1.LabelSelector {
	switch w.IntN(4) {
	case 0:
		return &metav1.LabelSelector{MatchLabels: w.labels()}
	case 1:
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{
			Key: oneOf(w, "tier", tenant.Label), Operator: oneOf(w, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist),
		}}}
	default:
		return &metav1.LabelSelector{}
	}
}

// claimPolicy selects only Tenants of this world.
func (w *World) claimPolicy(number int) *policyv1.ClaimPolicy {
	policy := &policyv1.ClaimPolicy{TypeMeta: typeOf(tenant.PolicyGroupVersion.String(), tenant.PolicyKind)}
	policy.Name, policy.Spec.Order = w.name(fmt.Sprint("policy", number)), w.Int32N(3)-1
	policy.Spec.TenantSelector.MatchLabels = oneOf(w, map[string]string{"world": w.name("of")}, map[string]string{"name": w.name("solar")})
	policy.Spec.TenantNames = oneOf(w, nil, nil, []string{w.name("wind")})
	policy.Spec.Rules = some(w, 1, 3, func() policyv1.Rule {
		rule := w.rule()
		rule.Enforce.Message = oneOf(w, "", "Ask {{ .tenant.metadata.name }}'s platform team.")
		rule.Enforce.Storage = cmp.Or(rule.Enforce.Storage, &policyv1.Storage{})
		if w.chance(40) {
			rule.Enforce.Storage.Classes = some(w, 1, 3, w.classMatcher)
		}
		rule.Enforce.Storage.AttributesClasses = some(w, 1, 2, w.classMatcher)
		if w.chance(25) {
			rule.Mutate = append(rule.Mutate, policyv1.Mutation{Storage: &policyv1.Default{Class: w.class()}, Conditions: w.conditions()})
		}
		return rule
	})
	return policy
}
