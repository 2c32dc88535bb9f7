package v1alpha1

import (
	"reflect"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Inspection holds the parts of a question that can reveal any Tenant's rules and any volume's
// owner. The verb "inspect" on the review resource, granted cluster-wide, unlocks them.
type Inspection struct {
	// user is the subject to ask about, instead of the caller. It gets the groups that Kubernetes
	// would add. Needs the verb "inspect".
	// +optional
	User string `json:"user,omitempty"`
	// groups are the groups of user.
	// +optional
	// +listType=atomic
	Groups []string `json:"groups,omitempty"`
	// uid is the UID of user.
	// +optional
	UID string `json:"uid,omitempty"`
	// extra is what an authenticator would add about user.
	// +optional
	Extra map[string]authenticationv1.ExtraValue `json:"extra,omitempty"`
	// assume stands in for objects that do not exist yet. Needs the verb "inspect", unless it has
	// only resourceQuotas and limitRanges.
	// +optional
	Assume *Assumptions `json:"assume,omitempty"`
	// trace asks what became of every rule. Without the verb "inspect", it leaves out what could
	// reveal anything of others.
	// +optional
	Trace bool `json:"trace,omitempty"`
}

// NamesSubject reports whether any of the subject's fields is set.
func (i *Inspection) NamesSubject() bool {
	return i.User != "" || len(i.Groups) > 0 || i.UID != "" || len(i.Extra) > 0
}

// NeedsInspect reports whether the question needs the verb "inspect".
func (i *Inspection) NeedsInspect() bool {
	return i.NamesSubject() || i.Assume != nil && !i.Assume.hasOnlyLimits()
}

// hasOnlyLimits is true for assumptions that can reveal no more than what the review's own namespace uses.
func (a *Assumptions) hasOnlyLimits() bool {
	rest := *a
	rest.ResourceQuotas, rest.LimitRanges, rest.Applied = nil, nil, false
	return reflect.ValueOf(rest).IsZero()
}

// Assumptions replace the cluster's objects of the same names, for one review.
type Assumptions struct {
	// namespaceLabels are laid over the namespace's own, or make up a missing namespace.
	// +optional
	NamespaceLabels map[string]string `json:"namespaceLabels,omitzero"`
	// namespaceAnnotations are laid over the namespace's own, for templates in rules to read.
	// +optional
	NamespaceAnnotations map[string]string `json:"namespaceAnnotations,omitempty"`
	// volume is a PersistentVolume.
	// +optional
	Volume *corev1.PersistentVolume `json:"volume,omitempty"`
	// volumes are more PersistentVolumes.
	// +optional
	// +listType=atomic
	Volumes []corev1.PersistentVolume `json:"volumes,omitempty"`
	// resourceQuotas are ResourceQuotas of the namespace. Their status is not read.
	// +optional
	// +listType=atomic
	ResourceQuotas []corev1.ResourceQuota `json:"resourceQuotas,omitempty"`
	// limitRanges are LimitRanges of the namespace.
	// +optional
	// +listType=atomic
	LimitRanges []corev1.LimitRange `json:"limitRanges,omitempty"`
	// storageClasses are StorageClasses.
	// +optional
	// +listType=atomic
	StorageClasses []storagev1.StorageClass `json:"storageClasses,omitempty"`
	// deviceClasses are DeviceClasses.
	// +optional
	// +listType=atomic
	DeviceClasses []resourcev1.DeviceClass `json:"deviceClasses,omitempty"`
	// volumeAttributesClasses are VolumeAttributesClasses.
	// +optional
	// +listType=atomic
	VolumeAttributesClasses []storagev1.VolumeAttributesClass `json:"volumeAttributesClasses,omitempty"`
	// claimPolicies are ClaimPolicies of policy.claimcheck.dev/v1alpha1.
	// +optional
	// +listType=atomic
	ClaimPolicies []runtime.RawExtension `json:"claimPolicies,omitempty"`
	// tenant is a Tenant of capsule.clastix.io/v1beta2.
	// +optional
	Tenant *runtime.RawExtension `json:"tenant,omitempty"`
	// applied lays the volumes, classes, quotas and the Tenant over the cluster's, as kubectl apply would,
	// instead of replacing them. A volume keeps its tenant label, and a Tenant's spec is still replaced.
	// +optional
	Applied bool `json:"applied,omitempty"`
}

// AllVolumes returns volume and volumes together.
func (a *Assumptions) AllVolumes() (volumes []*corev1.PersistentVolume) {
	if a.Volume != nil {
		volumes = append(volumes, a.Volume)
	}
	for i := range a.Volumes {
		volumes = append(volumes, &a.Volumes[i])
	}
	return volumes
}
