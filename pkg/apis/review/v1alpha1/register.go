package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The names under which reviews are served and authorized.
const (
	GroupName            = "review.claimcheck.dev"
	StorageAccessReviews = "storageaccessreviews"
	DeviceClassReviews   = "deviceclassreviews"
	// VerbInspect, granted cluster-wide, unlocks the fields of Inspection and status.detail.
	VerbInspect = "inspect"
)

// +k8s:deepcopy-gen=false
// +k8s:openapi-gen=false

// Review is any kind of review.
type Review interface {
	metav1.Object
	runtime.Object
	// NeedsInspect reports whether the question needs the verb "inspect".
	NeedsInspect() bool
	// Verdicts points at each verdict in the status.
	Verdicts() []*Verdict
}

// Resources returns the name of every kind of review.
func Resources() []string { return []string{StorageAccessReviews, DeviceClassReviews} }

// DenialWarning starts the Warning header of a review that denies.
const DenialWarning = "would be denied"

// SchemeGroupVersion is the group and version of the review API.
var SchemeGroupVersion = schema.GroupVersion{Group: GroupName, Version: "v1alpha1"}

// AddToScheme registers the review types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(SchemeGroupVersion, &StorageAccessReview{}, &DeviceClassReview{})
	metav1.AddToGroupVersion(scheme, SchemeGroupVersion)
	return nil
}
