package v1alpha1

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MaxSetItems is the most items that a ClaimSetReview may have.
const MaxSetItems = 2000

// +genclient
// +genclient:onlyVerbs=create
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ClaimSetReview asks about many claims of one namespace. Each that is admitted uses up quota,
// volumes and devices for those after it. Nothing is stored.
type ClaimSetReview struct {
	metav1.TypeMeta `json:",inline"`
	// metadata names the claims' namespace. The name is optional.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the question. The answer does not repeat it.
	// +required
	Spec ClaimSetReviewSpec `json:"spec,omitzero"`
	// status is the answer. One sent by the client is ignored.
	// +optional
	Status ClaimSetReviewStatus `json:"status,omitzero"`
}

// NeedsInspect implements Review.
func (r *ClaimSetReview) NeedsInspect() bool {
	return r.Spec.NeedsInspect() || slices.ContainsFunc(r.Spec.Items, func(item ClaimSetItem) bool {
		return item.Storage != nil && item.Storage.NeedsInspect() || item.Device != nil && item.Device.NeedsInspect()
	})
}

// Verdicts implements Review.
func (r *ClaimSetReview) Verdicts() []*Verdict {
	verdicts := make([]*Verdict, len(r.Status.Items))
	for i, item := range r.Status.Items {
		if item.Storage != nil {
			verdicts[i] = &item.Storage.Verdict
		} else {
			verdicts[i] = &item.Device.Verdict
		}
	}
	return verdicts
}

// ClaimSetReviewSpec lists the claims. What it says beside them holds for every item, except that
// an item may name a subject of its own.
type ClaimSetReviewSpec struct {
	// items are the claims, in the order of their creation.
	// +listType=atomic
	Items []ClaimSetItem `json:"items"`
	// consumed continues an earlier set: it is that one's status.consumed. Send an empty one with the first.
	// +optional
	Consumed *Consumption `json:"consumed,omitempty"`

	Extent     `json:",inline"`
	Inspection `json:",inline"`
}

// ClaimSetItem has exactly one of storage and device.
type ClaimSetItem struct {
	// storage is the spec of a StorageAccessReview, without assume.
	// +optional
	Storage *StorageAccessReviewSpec `json:"storage,omitempty"`
	// device is the spec of a DeviceClassReview, without assume.
	// +optional
	Device *DeviceClassReviewSpec `json:"device,omitempty"`
	// count is the number of such claims, for the replicas of a workload. The default is 1. The answer
	// is that for the first of them that is denied or, if none is, for the first that is not Ready.
	// +optional
	Count int32 `json:"count,omitempty"`
	// freed says that the claims exist and go away, as those of a workload's old Pods do. They are
	// not judged, and give their quota back.
	// +optional
	Freed bool `json:"freed,omitempty"`
}

// ClaimSetReviewStatus is what would become of the claims.
type ClaimSetReviewStatus struct {
	// allowed is true if every item is.
	Allowed bool `json:"allowed"`
	// items has one entry for each of spec.items.
	// +listType=atomic
	Items []ClaimSetItemStatus `json:"items"`
	// quotas has an entry for each limit of a ResourceQuota that the claims count against.
	// +optional
	// +listType=atomic
	Quotas []QuotaUse `json:"quotas,omitempty"`
	// consumed is what this set and those before it have used up, if spec.consumed is set.
	// +optional
	Consumed *Consumption `json:"consumed,omitempty"`
}

// ClaimSetItemStatus has the field that its item has.
type ClaimSetItemStatus struct {
	// storage is the status of a StorageAccessReview.
	// +optional
	Storage *StorageAccessReviewStatus `json:"storage,omitempty"`
	// device is the status of a DeviceClassReview.
	// +optional
	Device *DeviceClassReviewStatus `json:"device,omitempty"`
	// passed is how many of the item's count come before the one that the answer is about.
	// +optional
	Passed int32 `json:"passed,omitempty"`
}

// QuotaUse is one limit of one ResourceQuota.
type QuotaUse struct {
	// name is the ResourceQuota's.
	Name string `json:"name"`
	// resource is the key in its spec.hard.
	Resource corev1.ResourceName `json:"resource"`
	// hard is what the quota allows.
	Hard resource.Quantity `json:"hard"`
	// used is what exists already.
	Used resource.Quantity `json:"used"`
	// added is what the admitted claims add.
	Added resource.Quantity `json:"added"`
	// refused is what the claims that a quota refuses would add on top of that.
	// +optional
	Refused resource.Quantity `json:"refused,omitzero"`
}

// Consumption is what admitted claims have used up. It changes nothing but the caller's next answer.
type Consumption struct {
	// quotas hold only for the same namespace. Leave them out when you go on to another.
	// +optional
	// +listType=atomic
	Quotas []QuotaUse `json:"quotas,omitempty"`
	// volumes are opaque keys.
	// +optional
	// +listType=atomic
	Volumes []string `json:"volumes,omitempty"`
	// devices are those that the claims would be allocated.
	// +optional
	// +listType=atomic
	Devices []resourcev1.DeviceRequestAllocationResult `json:"devices,omitempty"`
}
