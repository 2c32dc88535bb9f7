package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
// +kubebuilder:resource:scope=Cluster,path=claimpolicies
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false","kustomize.toolkit.fluxcd.io/prune=disabled"}
// +kubebuilder:printcolumn:name=Order,type=integer,JSONPath=.spec.order
// +kubebuilder:printcolumn:name=Valid,type=boolean,JSONPath=.status.valid
// +kubebuilder:printcolumn:name=Tenants,type=integer,JSONPath=.status.tenants
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=.status.message,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp

// ClaimPolicy gives rules on storage and devices to the Tenants that it selects.
type ClaimPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ClaimPolicySpec `json:"spec"`
	// +optional
	Status ClaimPolicyStatus `json:"status,omitzero"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ClaimPolicyList is a list of ClaimPolicies.
type ClaimPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClaimPolicy `json:"items"`
}

// +kubebuilder:pruning:PreserveUnknownFields

// ClaimPolicySpec says which Tenants get which rules.
type ClaimPolicySpec struct {
	// tenantSelector reads the Tenant's labels. {} selects every Tenant.
	// +kubebuilder:pruning:PreserveUnknownFields
	TenantSelector metav1.LabelSelector `json:"tenantSelector"`
	// tenantNames narrows the selector to these Tenants.
	TenantNames []string `json:"tenantNames,omitempty"`
	// order sorts the policies of one Tenant, before their names do. The Tenant's own rules come last.
	// +kubebuilder:default=0
	Order int32 `json:"order,omitempty"`
	// rules are read in order, and the last allow or deny that matches a claim wins.
	Rules []Rule `json:"rules,omitempty"`
}

// ClaimPolicyStatus is written by claimcheck.
type ClaimPolicyStatus struct {
	// observedGeneration is the generation that this status is about.
	ObservedGeneration int64 `json:"observedGeneration"`
	// valid is false if the policy has an error. It then denies the claims that it could have judged.
	Valid bool `json:"valid"`
	// message is the first error.
	// +optional
	Message string `json:"message"`
	// tenants is the number of Tenants that the policy selects.
	Tenants int32 `json:"tenants"`
}

// +kubebuilder:pruning:PreserveUnknownFields

// Rule is a Tenant's rule, with more to say on storage. Its strings may be Go templates over .tenant and .namespace.
type Rule struct {
	// namespaceSelector reads the namespace's labels. Without one, the rule holds in all of a Tenant's namespaces.
	// +kubebuilder:pruning:PreserveUnknownFields
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// audience lists those whom the rule holds for. Without one, it holds for everyone.
	Audience []tenant.Subject `json:"audience,omitempty"`
	// enforce allows, denies or audits claims.
	Enforce *Enforcement `json:"enforce,omitempty"`
	// mutate fills in classes. The first default that applies wins.
	Mutate []Mutation `json:"mutate,omitempty"`
}

// +kubebuilder:pruning:PreserveUnknownFields

// Enforcement says what happens to the claims that match its storage or devices.
type Enforcement struct {
	// action is allow, deny or audit. The default is deny. Once an allow rule on classes applies, a class that no rule matches is denied.
	Action string `json:"action,omitempty"`
	// message is added to a denial by this rule.
	Message string `json:"message,omitempty"`
	// conditions must all be true for the rule to apply.
	Conditions []tenant.Condition `json:"conditions,omitempty"`
	// storage matches PersistentVolumeClaims.
	Storage *Storage `json:"storage,omitempty"`
	// devices matches ResourceClaims and their templates.
	Devices *Devices `json:"devices,omitempty"`
}

// +kubebuilder:pruning:PreserveUnknownFields

// Storage matches PersistentVolumeClaims. In each list, any one entry may match.
type Storage struct {
	// volumes match the volume that a claim names, if that has no tenant label.
	Volumes []tenant.VolumeMatcher `json:"volumes,omitempty"`
	// classes match the StorageClass. A claim without one has the class "".
	Classes []tenant.ClassMatcher `json:"classes,omitempty"`
	// attributesClasses match the VolumeAttributesClass of a claim that names one.
	AttributesClasses []tenant.ClassMatcher `json:"attributesClasses,omitempty"`
}

// +kubebuilder:pruning:PreserveUnknownFields

// Devices matches ResourceClaims and their templates.
type Devices struct {
	// classes match each DeviceClass that a claim names. Any one entry may match.
	Classes []tenant.ClassMatcher `json:"classes,omitempty"`
}

// +kubebuilder:pruning:PreserveUnknownFields

// Mutation fills in a class that the caller has left out.
type Mutation struct {
	// action can only be merge.
	Action string `json:"action,omitempty"`
	// conditions must all be true for the default to apply.
	Conditions []tenant.Condition `json:"conditions,omitempty"`
	// storage is the default StorageClass. It comes before the Tenant's, and must pass the Tenant's list.
	Storage *Default `json:"storage,omitempty"`
	// devices is the default DeviceClass.
	Devices *Default `json:"devices,omitempty"`
}

// +kubebuilder:pruning:PreserveUnknownFields

// Default names a class.
type Default struct {
	// class is the name.
	Class string `json:"class"`
}
