// Package outlook forecasts what becomes of a claim once it is admitted, with the binder's own
// matching and the scheduler's own allocator. test/outlook holds it to both.
package outlook

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/state"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Outlook is the answer for one claim.
type Outlook = *reviewv1.Outlook

// Stock hands out volumes and devices to the claims of one namespace in turn. It is not safe for
// concurrent use.
type Stock struct {
	engine  *engine.Engine
	cluster state.Cluster
	// tenant is empty for a namespace outside all Tenants.
	tenant string

	consumed     reviewv1.Consumption
	takenVolumes sets.Set[string]
	// earlierClaims are this set's PersistentVolumeClaims, which later ones may clone.
	earlierClaims map[string]*dataSource
	search        *search
}

// NewStock takes an engine that reads the cluster, and what earlier claims have consumed.
func NewStock(e *engine.Engine, cluster state.Cluster, tenantName string, earlier reviewv1.Consumption) *Stock {
	return &Stock{
		engine: e, cluster: cluster, tenant: tenantName, takenVolumes: sets.New(earlier.Volumes...), earlierClaims: map[string]*dataSource{},
		consumed: reviewv1.Consumption{Volumes: slices.Clone(earlier.Volumes), Devices: slices.Clone(earlier.Devices)},
	}
}

// Consumed returns the volumes and devices that have been handed out.
func (s *Stock) Consumed() reviewv1.Consumption { return s.consumed }

// Taken grows whenever something is handed out.
func (s *Stock) Taken() int { return len(s.consumed.Volumes) + len(s.consumed.Devices) }

func describe(state reviewv1.OutlookState) func(reviewv1.OutlookReason, string, ...any) Outlook {
	return func(reason reviewv1.OutlookReason, format string, args ...any) Outlook {
		return &reviewv1.Outlook{State: state, Reason: reason, Message: fmt.Sprintf(format, args...)}
	}
}

var (
	ready   = describe(reviewv1.Ready)
	waiting = describe(reviewv1.Waiting)
	stuck   = describe(reviewv1.Stuck)
	unknown = describe(reviewv1.Unknown)
)

// ifKnown returns the outlook, or Unknown if the state is made of files that have no object of a needed kind.
func (s *Stock) ifKnown(outlook Outlook, needed ...*kinds.Kind) Outlook {
	for _, kind := range needed {
		if !s.cluster.Knows(kind) {
			return unknown(reviewv1.OutlookStateIncomplete, "the state has no %s; add %s to it", kind.Name, kind.Resource)
		}
	}
	return outlook
}
