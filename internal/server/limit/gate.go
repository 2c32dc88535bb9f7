// Package limit bounds the work and memory that requests can take, and refuses quickly past that.
package limit

import (
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Gate bounds the requests in flight, in all and for each key, so that one caller cannot take
// every place.
type Gate struct {
	total, perKey int

	lock   sync.Mutex
	inside int
	byKey  map[string]int
}

// NewGate returns an empty gate.
func NewGate(total, perKey int) *Gate {
	return &Gate{total: total, perKey: perKey, byKey: map[string]int{}}
}

// Enter takes a place, which Leave must give back, or returns a 429.
func (g *Gate) Enter(key string) error {
	g.lock.Lock()
	defer g.lock.Unlock()
	if g.inside >= g.total || g.byKey[key] >= g.perKey {
		return errBusy
	}
	g.inside++
	g.byKey[key]++
	return nil
}

// Leave gives a place back.
func (g *Gate) Leave(key string) {
	g.lock.Lock()
	defer g.lock.Unlock()
	g.inside--
	if g.byKey[key]--; g.byKey[key] == 0 {
		delete(g.byKey, key)
	}
}

var errBusy = apierrors.NewTooManyRequests("claimcheck has too many requests in flight; try again", 1)
