package claims

import (
	"fmt"
	"slices"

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

// OnTheNamedClass is the verdict for a list of classes. A claim that passes only because admission
// gives it another class than it names does not show that its own may be used.
func (a *Answer) OnTheNamedClass(asked engine.Object) reviewv1.Verdict {
	verdict := a.Verdict
	if a.Mutated == nil {
		return verdict
	}
	_, named := Of(asked).Classes(asked)
	if _, given := Of(asked).Classes(a.Mutated); len(named) > 0 && !slices.Equal(named, given) {
		message := fmt.Sprintf("StorageClass %q is not allowed for Tenant %q; a claim that names it gets %q", named[0], a.Tenant, given[0])
		verdict.Decision = reviewv1.Decision{Reason: reviewv1.ReasonStorageClassForbidden, Message: message}
	}
	return verdict
}
