package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MaxVolumeOptions is the most volumes that a ClaimOptionsReview lists.
const MaxVolumeOptions = 1000

// +genclient
// +genclient:onlyVerbs=create
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ClaimOptionsReview asks what policy lets a plain claim use in a namespace. The answer names
// nothing else, so it needs no permission to list classes or volumes. Nothing is stored.
type ClaimOptionsReview struct {
	metav1.TypeMeta `json:",inline"`
	// metadata names the namespace. The name is optional.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the question.
	// +optional
	Spec ClaimOptionsReviewSpec `json:"spec,omitzero"`
	// status is the answer. One sent by the client is ignored.
	// +optional
	Status ClaimOptionsReviewStatus `json:"status,omitzero"`
}

// NeedsInspect implements Review.
func (r *ClaimOptionsReview) NeedsInspect() bool { return r.Spec.NeedsInspect() }

// Verdicts implements Review.
func (r *ClaimOptionsReview) Verdicts() []*Verdict { return []*Verdict{&r.Status.Verdict} }

// ClaimOptionsReviewSpec says what to list, and for whom. trace has no effect.
type ClaimOptionsReviewSpec struct {
	// volumes asks for the free volumes too.
	// +optional
	Volumes bool `json:"volumes,omitempty"`

	Inspection `json:",inline"`
}

// ClaimOptionsReviewStatus is allowed unless the namespace is missing, or its Tenant cannot be told. Its lists are sorted by name.
type ClaimOptionsReviewStatus struct {
	Verdict `json:",inline"`

	// storageClasses are those that a small ReadWriteOnce claim may name.
	// +optional
	// +listType=atomic
	StorageClasses []Option `json:"storageClasses,omitempty"`
	// deviceClasses are those of which a claim may request one device.
	// +optional
	// +listType=atomic
	DeviceClasses []Option `json:"deviceClasses,omitempty"`
	// volumes are the free ones that a claim may name: the Tenant's own, and those that its rules grant.
	// Outside all Tenants there are none.
	// +optional
	// +listType=atomic
	Volumes []VolumeOption `json:"volumes,omitempty"`
	// moreVolumes is how many were left out, after the first 1,000.
	// +optional
	MoreVolumes int32 `json:"moreVolumes,omitempty"`
}

// Option is something that a claim may use.
type Option struct {
	// name is the object's.
	Name string `json:"name"`
	// rule is the rule that allows it, if it takes one.
	// +optional
	Rule *RuleRef `json:"rule,omitempty"`
}

// VolumeOption is a PersistentVolume that a claim may name.
type VolumeOption struct {
	Option `json:",inline"`

	// storageClassName is the class that the claim must have.
	// +optional
	StorageClassName string `json:"storageClassName,omitempty"`
	// capacity is the most that the claim may request.
	Capacity resource.Quantity `json:"capacity"`
	// accessModes are those of the volume's that the claim may ask for.
	// +listType=atomic
	AccessModes []corev1.PersistentVolumeAccessMode `json:"accessModes"`
	// volumeMode is the mode that the claim must have.
	// +optional
	VolumeMode *corev1.PersistentVolumeMode `json:"volumeMode,omitempty"`
}
