package v1alpha1

import (
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// +genclient
// +genclient:onlyVerbs=create
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// DeviceClassReview asks whether a ResourceClaim or ResourceClaimTemplate would be admitted.
// Nothing is stored.
type DeviceClassReview struct {
	metav1.TypeMeta `json:",inline"`
	// metadata names the claim's namespace. The name is optional.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the question.
	Spec DeviceClassReviewSpec `json:"spec"`
	// status is the answer. One sent by the client is ignored.
	// +optional
	Status DeviceClassReviewStatus `json:"status,omitzero"`
}

// NeedsInspect implements Review.
func (r *DeviceClassReview) NeedsInspect() bool { return r.Spec.NeedsInspect() }

// Verdicts implements Review.
func (r *DeviceClassReview) Verdicts() []*Verdict { return []*Verdict{&r.Status.Verdict} }

// DeviceClassReviewSpec has exactly one of claim, template and classNames.
type DeviceClassReviewSpec struct {
	// claim is a ResourceClaim of resource.k8s.io/v1 or v1beta2, as it would be created.
	// +optional
	Claim *resourcev1.ResourceClaim `json:"claim,omitempty"`
	// template is a ResourceClaimTemplate of resource.k8s.io/v1 or v1beta2, as it would be created.
	// +optional
	Template *resourcev1.ResourceClaimTemplate `json:"template,omitempty"`
	// classNames stands for a claim that requests one device of each class.
	// +optional
	// +listType=atomic
	ClassNames []string `json:"classNames,omitempty"`

	// oldClaim is the stored claim, which makes the question one about an update of it.
	// +optional
	OldClaim *resourcev1.ResourceClaim `json:"oldClaim,omitempty"`
	// oldTemplate is the stored template, which makes the question one about an update of it.
	// +optional
	OldTemplate *resourcev1.ResourceClaimTemplate `json:"oldTemplate,omitempty"`

	Extent     `json:",inline"`
	Inspection `json:",inline"`
}

// DeviceClassReviewStatus is what admission would do with the claim or template.
type DeviceClassReviewStatus struct {
	Verdict `json:",inline"`

	// classes has one entry for every class reference, in the order written.
	// +optional
	// +listType=atomic
	Classes []ClassVerdict `json:"classes,omitempty"`
	// claim is the claim as admission would change it. It is absent if nothing would change.
	// +optional
	Claim *resourcev1.ResourceClaim `json:"claim,omitempty"`
	// template is the template as admission would change it. It is absent if nothing would change.
	// +optional
	Template *resourcev1.ResourceClaimTemplate `json:"template,omitempty"`
}

// ClassVerdict is the verdict on one reference to a DeviceClass.
type ClassVerdict struct {
	// name is the DeviceClass.
	Name string `json:"name"`
	// request names the device request, as "request/alternative" under firstAvailable.
	// +optional
	Request string `json:"request,omitempty"`

	Decision `json:",inline"`
}
