// Package check answers the questions of kubectl-claimcheck about claims, and about the classes and volumes that they may use.
package check

import (
	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/forecast/makers"
	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Asker is who asks, of which cluster, and about whom.
type Asker struct {
	Cluster ask.Cluster
	Makers  *makers.Table
	// Options are those of the offline engine.
	Options engine.Options
	// Subject holds the user, the groups and the wish for a trace.
	Subject  reviewv1.Inspection
	Progress ask.Progress
	Extent
}

// Extent is how much of the answer check, why and restore give. The other commands ask about policy alone.
type Extent struct {
	PolicyOnly, ServerDryRun bool
}

// claim is a claim or template, and who will create it.
type claim struct {
	// Controller is empty for the subject's own claims.
	workload.Claim
	source manifest.Source
	// isStored is set if Object comes from the cluster, so that there is nothing to apply.
	isStored bool
	// A workload's claim stands for count replicas, of which the first has the position replica.
	replica, count int32
	series         *series
	// earlier is a manifest of the same claim that stands before this one in the input.
	earlier engine.Object
}

// implied returns the claims of a workload's first Pod.
func implied(made []workload.Claim, source manifest.Source) (found []claim) {
	for _, c := range made {
		found = append(found, claim{Claim: c, source: source, count: 1})
	}
	return found
}

func (c *claim) result() report.Result {
	return report.Result{Kind: kinds.Of(c.Object).Name, Namespace: c.Object.GetNamespace(), Name: workload.NameOf(c.Object), Source: c.source, Owner: c.Owner}
}

// subjectFor returns the controller, or for "" the subject. Without mayInspect, the subject stands in for the controllers.
func (a *Asker) subjectFor(controller string, mayInspect bool) reviewv1.Inspection {
	if controller == "" || !mayInspect {
		return a.Subject
	}
	return reviewv1.Inspection{User: controller, Trace: a.Subject.Trace}
}
