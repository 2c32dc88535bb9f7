// Package tenant reads and validates the rules that hold for a Tenant: the parts of Capsule's Tenant
// and CapsuleConfiguration that concern storage and devices, and claimcheck's own ClaimPolicy.
package tenant

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"
)

// Capsule's names.
const (
	// Label names the Tenant of a namespace or volume.
	Label                 = "capsule.clastix.io/tenant"
	Kind                  = "Tenant"
	Resource              = "tenants"
	ConfigurationKind     = "CapsuleConfiguration"
	ConfigurationResource = "capsuleconfigurations"
)

// SchemeGroupVersion is the version of Capsule's API that claimcheck reads.
var SchemeGroupVersion = schema.GroupVersion{Group: "capsule.clastix.io", Version: "v1beta2"}

// AddToScheme registers the types of this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(SchemeGroupVersion, &Tenant{}, &TenantList{}, &CapsuleConfiguration{}, &CapsuleConfigurationList{})
	metav1.AddToGroupVersion(scheme, SchemeGroupVersion)
	scheme.AddKnownTypes(PolicyGroupVersion, &ClaimPolicy{}, &ClaimPolicyList{})
	metav1.AddToGroupVersion(scheme, PolicyGroupVersion)
	return nil
}

// +k8s:deepcopy-gen=true
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// Tenant keeps its spec and status as they were written: one malformed Tenant must not stop a
// list from decoding, and templates may read any field. Parse gives the typed view.
type Tenant struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   json.RawMessage `json:"spec,omitempty"`
	Status json.RawMessage `json:"status,omitempty"`
}

// Decode reads a Tenant or a ClaimPolicy from JSON.
func Decode[T Tenant | ClaimPolicy](data []byte) (*T, error) {
	decoded := new(T)
	return decoded, kjson.UnmarshalCaseSensitivePreserveInts(data, decoded)
}

// +k8s:deepcopy-gen=true
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// TenantList is a list of Tenants.
type TenantList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Tenant `json:"items"`
}

// +k8s:deepcopy-gen=true
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// CapsuleConfiguration names the subjects behind the audiences Administrator and CapsuleUser.
type CapsuleConfiguration struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ConfigurationSpec `json:"spec"`
}

// +k8s:deepcopy-gen=true

// ConfigurationSpec is the part of a CapsuleConfiguration that is read.
type ConfigurationSpec struct {
	Administrators []Subject `json:"administrators,omitempty"`
	Users          []Subject `json:"users,omitempty"`
	UserNames      []string  `json:"userNames,omitempty"`
	UserGroups     []string  `json:"userGroups,omitempty"`
}

// +k8s:deepcopy-gen=true
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// CapsuleConfigurationList is a list of CapsuleConfigurations.
type CapsuleConfigurationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []CapsuleConfiguration `json:"items"`
}

// IsTenantReference reports whether an object's owner is a Tenant.
func IsTenantReference(owner metav1.OwnerReference) bool {
	return owner.Kind == Kind && strings.HasPrefix(owner.APIVersion, SchemeGroupVersion.Group+"/")
}
