package kinds

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Snapshot is the part of a VolumeSnapshot that an outlook reads.
type Snapshot struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		ReadyToUse  bool              `json:"readyToUse"`
		RestoreSize resource.Quantity `json:"restoreSize"`
	} `json:"status"`
}

// DeepCopyObject implements runtime.Object.
func (s *Snapshot) DeepCopyObject() runtime.Object {
	copied := *s
	copied.ObjectMeta, copied.Status.RestoreSize = *s.DeepCopy(), s.Status.RestoreSize.DeepCopy()
	return &copied
}
