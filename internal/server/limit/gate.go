// Package limit bounds the work and memory that requests can take. Each Tenant has a share of its
// own, so that what one sends costs no other an answer.
package limit

import (
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// assuredPlaces are a Tenant's even when others have taken all the rest.
	assuredPlaces = 2
	// overflow bounds the assured places, as a multiple of the usual total.
	overflow = 4
)

var errBusy = apierrors.NewTooManyRequests("claimcheck has too many requests in flight; try again", 1)

// gate bounds the requests in flight. A Tenant may hold as many places as are left free: half of
// them if it is alone, and less the more others hold.
type gate struct {
	total int

	lock   sync.Mutex
	inside int
	shares map[string]*holding
}

// holding is what one Tenant has in flight.
type holding struct {
	places int
	// heavyTurn lets the Tenant have one heavy request at a time.
	heavyTurn chan struct{}
}

func newGate(total int) *gate { return &gate{total: total, shares: map[string]*holding{}} }

// enter takes a place, which leave must give back, or returns a 429.
func (g *gate) enter(tenant string) (*holding, error) {
	g.lock.Lock()
	defer g.lock.Unlock()
	own := g.shares[tenant]
	if own == nil {
		own = &holding{heavyTurn: make(chan struct{}, 1)}
	}
	assured := own.places < assuredPlaces && g.inside < overflow*g.total
	if !assured && own.places >= g.total-g.inside {
		return nil, errBusy
	}
	g.inside++
	own.places++
	g.shares[tenant] = own
	return own, nil
}

func (g *gate) leave(tenant string) {
	g.lock.Lock()
	defer g.lock.Unlock()
	g.inside--
	g.shares[tenant].places--
	if g.shares[tenant].places == 0 {
		delete(g.shares, tenant)
	}
}
