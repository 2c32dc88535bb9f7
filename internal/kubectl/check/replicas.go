package check

import (
	"cmp"

	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// namedReplicas is how many of a StatefulSet's replicas are asked about one by one, since a volume
// may be reserved for any of them. The rest are asked about together, at one cost for any number.
const namedReplicas = 100

// fromReplica returns the claim for count replicas, of which the first has that position.
func (c claim) fromReplica(replica, count int32) claim {
	c.Object, c.replica, c.count = c.Replica(replica), replica, count
	return c
}

// withReplicas takes the claims of a workload's first Pod, and returns those of all its Pods in the
// order of their creation.
func withReplicas(first []claim) (all []claim) {
	for i := range first {
		first[i].series = &series{}
	}
	for replica := int32(0); replica <= namedReplicas; replica++ {
		for _, c := range first {
			switch left := c.Replicas - replica; {
			case c.Remade && replica == 0:
				all = append(all, c.fromReplica(0, max(0, c.Replicas-c.Running)))
			case c.Remade || left <= 0 && replica > 0:
			case replica == namedReplicas:
				all = append(all, c.fromReplica(replica, left))
			default:
				all = append(all, c.fromReplica(replica, min(1, left)))
			}
		}
	}
	return all
}

// series is one claim of a workload, across its replicas.
type series struct {
	// grows is set if some replica's claim is still to be made.
	grows bool
	// lastRow is the position of the newest result that stands for it, from 1.
	lastRow int
}

// fate is what replicas must share to be reported as one.
type fate struct {
	outcome report.Outcome
	reason  reviewv1.Reason
	outlook reviewv1.OutlookReason
}

func fateOf(result *report.Result) fate {
	return fate{result.Outcome, result.Reason, cmp.Or(result.Outlook, &reviewv1.Outlook{}).Reason}
}

// gather concludes the applications, and reports the replicas that fare alike as one result.
func gather(applications []*application) []report.Result {
	for _, a := range applications {
		if a.series != nil && a.existing == nil {
			a.series.grows = true
		}
	}
	results := make([]report.Result, 0, len(applications))
	for _, a := range applications {
		result := a.conclude()
		switch {
		case a.series == nil:
			results = append(results, result)
		case a.existing != nil && !a.resizes && a.series.grows && result.IsFine():
			// Only the claims that are still to come are of interest.
		default:
			results = a.series.add(results, a, result)
		}
	}
	return results
}

func (s *series) add(results []report.Result, a *application, result report.Result) []report.Result {
	var last *report.Result
	if s.lastRow > 0 {
		last = &results[s.lastRow-1]
	}
	count := max(1, int(a.count))
	if a.err == nil && a.unserved == nil && a.request.Answer.Passed > 0 {
		passed := a.request.Answer.Passed
		if last != nil && last.IsFine() {
			last.Replicas = last.Count() + int(passed)
		} else {
			result.Note("this does not hold for the %d replicas before it", passed)
		}
		result.Name, count = a.NameOf(a.replica+passed), count-int(passed)
	}
	if last != nil && fateOf(last) == fateOf(&result) {
		last.Replicas = last.Count() + count
		return results
	}
	if count > 1 {
		result.Replicas = count
	}
	s.lastRow = len(results) + 1
	return append(results, result)
}
