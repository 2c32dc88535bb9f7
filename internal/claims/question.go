package claims

import (
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Question is a request for any kind of claim.
type Question struct {
	Namespace string
	Object    engine.Object
	// Update needs Old, except for a PersistentVolumeClaim.
	Update bool
	Old    engine.Object
	// ComingDataSource is set if the claim's data source is created with it.
	ComingDataSource *reviewv1.DataSource
	// Count is the number of such claims in a set. Zero stands for one.
	Count int32
	// Freed says that the claims of a set's item go away.
	Freed bool
	reviewv1.Extent
	reviewv1.Inspection
}

// Answer is what would become of a Question.
type Answer struct {
	engine.ClaimResult
	// Passed is how many of the question's Count come before the claim that the answer is about.
	Passed int32
}
