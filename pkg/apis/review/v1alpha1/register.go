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
	ClaimSetReviews      = "claimsetreviews"
	ClaimOptionsReviews  = "claimoptionsreviews"
	// VerbInspect, granted cluster-wide, unlocks subjects, assumptions, status.detail and the whole of a trace.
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

// The starts of a review's Warning headers.
const (
	DenialWarning = "would be denied"
	StuckWarning  = "would stay Pending"
	EmptyWarning  = "would lack its data"
)

// SchemeGroupVersion is the group and version of the review API.
var SchemeGroupVersion = schema.GroupVersion{Group: GroupName, Version: "v1alpha1"}

// AddToScheme registers the review types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(SchemeGroupVersion, &StorageAccessReview{}, &DeviceClassReview{}, &ClaimSetReview{}, &ClaimOptionsReview{})
	metav1.AddToGroupVersion(scheme, SchemeGroupVersion)
	return nil
}
