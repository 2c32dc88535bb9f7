package v1alpha1

import (
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// +genclient
// +genclient:onlyVerbs=create
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// StorageAccessReview asks whether a PersistentVolumeClaim would be admitted. Nothing is stored.
type StorageAccessReview struct {
	metav1.TypeMeta `json:",inline"`
	// metadata names the claim's namespace. The name is optional.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the question.
	Spec StorageAccessReviewSpec `json:"spec"`
	// status is the answer. One sent by the client is ignored.
	// +optional
	Status StorageAccessReviewStatus `json:"status,omitzero"`
}

// NeedsInspect implements Review.
func (r *StorageAccessReview) NeedsInspect() bool { return r.Spec.NeedsInspect() }

// Verdicts implements Review.
func (r *StorageAccessReview) Verdicts() []*Verdict { return []*Verdict{&r.Status.Verdict} }

// StorageAccessReviewSpec describes a request for a PersistentVolumeClaim.
type StorageAccessReviewSpec struct {
	// claim is the PersistentVolumeClaim as it would be submitted. What it leaves out is not
	// judged, unless complete is set.
	// +required
	Claim *corev1.PersistentVolumeClaim `json:"claim,omitempty"`
	// operation is CREATE (the default) or UPDATE.
	// +optional
	Operation admissionv1.Operation `json:"operation,omitempty"`
	// oldClaim is the stored claim, for UPDATE. Omitted, it is the same claim, still Pending and
	// without volumeName.
	// +optional
	OldClaim *corev1.PersistentVolumeClaim `json:"oldClaim,omitempty"`

	// comingDataSource says that the claim's data source is created with it, so that the outlook
	// does not look for it.
	// +optional
	ComingDataSource *DataSource `json:"comingDataSource,omitempty"`

	Extent     `json:",inline"`
	Inspection `json:",inline"`
}

// DataSource describes a claim or a snapshot to copy.
type DataSource struct {
	// size is what it holds, if that is known.
	// +optional
	Size resource.Quantity `json:"size,omitzero"`
}

// StorageAccessReviewStatus is what admission would do with the claim.
type StorageAccessReviewStatus struct {
	Verdict `json:",inline"`

	// claim is the claim as admission would change it. It is absent if nothing would change.
	// +optional
	Claim *corev1.PersistentVolumeClaim `json:"claim,omitempty"`
}
