package tenant

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The names of claimcheck's own kind of rules.
const (
	PolicyKind     = "ClaimPolicy"
	PolicyResource = "claimpolicies"
)

// PolicyGroupVersion is that of a ClaimPolicy.
var PolicyGroupVersion = schema.GroupVersion{Group: "policy.claimcheck.dev", Version: "v1alpha1"}

// +k8s:deepcopy-gen=true
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ClaimPolicy keeps its spec as it was written, so that a misspelt key is seen. To write one, use
// the types of package policy/v1alpha1.
type ClaimPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   json.RawMessage `json:"spec,omitempty"`
	Status json.RawMessage `json:"status,omitempty"`
}

// +k8s:deepcopy-gen=true
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ClaimPolicyList is a list of ClaimPolicies.
type ClaimPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClaimPolicy `json:"items"`
}

// PolicySpec is the typed view of a ClaimPolicy.
type PolicySpec struct {
	// TenantSelector and TenantNames are nil if they rule no Tenant out, as when they are broken.
	TenantSelector *metav1.LabelSelector
	TenantNames    []string
	Order          int32
	// Faults are those of the fields above. Every block has them too.
	Faults field.ErrorList
	// Spec has only Blocks.
	Spec
}

var policySpecLevel = level{ours: []string{keyTenantSelector, keyTenantNames, keyOrder, keyRules}, closed: true}

// ParsePolicy is Parse for a ClaimPolicy.
func ParsePolicy(policy *ClaimPolicy) *PolicySpec {
	written, spec := policySpecLevel.read(policy.Spec, specPath), &PolicySpec{}
	spec.Faults = slices.Concat(
		written.misspelt[keyTenantSelector], written.misspelt[keyTenantNames], written.misspelt[keyOrder],
		spec.parseTenantSelector(written.values[keyTenantSelector]), spec.parseTenantNames(written.values[keyTenantNames]),
		decodeStrict(written.values[keyOrder], &spec.Order, specPath.Child(keyOrder)),
	)
	ruleParser{&spec.Spec, &policyRules}.parseRules(&written)
	for i := range spec.Blocks {
		block := &spec.Blocks[i]
		block.Policy, block.Faults.Body = policy.Name, slices.Concat(spec.Faults, block.Faults.Body)
	}
	return spec
}

func (s *PolicySpec) parseTenantSelector(data json.RawMessage) field.ErrorList {
	path := specPath.Child(keyTenantSelector)
	if absent(data) {
		return field.ErrorList{field.Required(path, "{} selects every Tenant")}
	}
	var selector metav1.LabelSelector
	faults := append(decodeStrict(data, &selector, path), validateSelector(&selector, path)...)
	if len(faults) == 0 {
		s.TenantSelector = &selector
	}
	return faults
}

func (s *PolicySpec) parseTenantNames(data json.RawMessage) field.ErrorList {
	path := specPath.Child(keyTenantNames)
	var names []string
	faults := decodeStrict(data, &names, path)
	for i, name := range names {
		faults = append(faults, invalid(name, path.Index(i), validation.IsDNS1123Subdomain(name))...)
	}
	if len(faults) == 0 {
		s.TenantNames = names
	}
	return faults
}
