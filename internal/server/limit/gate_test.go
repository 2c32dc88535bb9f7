package limit

import (
	"fmt"
	"testing"
)

func fill(g *gate, tenant string) (places int) {
	for ; ; places++ {
		if _, err := g.enter(tenant); err != nil {
			return places
		}
	}
}

func TestGreedyTenantsLeaveOthersAPlace(t *testing.T) {
	g := newGate(128)
	for i, want := range []int{64, 32, 16, 8, 4, 2, 2, 2, 2} {
		if got := fill(g, fmt.Sprint("tenant-", i)); got != want {
			t.Errorf("Tenant %d got %d places, want %d", i, got, want)
		}
	}
	for i := range 1000 {
		fill(g, fmt.Sprint("crowd-", i))
	}
	if g.inside != overflow*128 {
		t.Errorf("%d requests are inside", g.inside)
	}
}

func TestLeavingFreesThePlace(t *testing.T) {
	g := newGate(8)
	for range fill(g, "solar") {
		g.leave("solar")
	}
	if len(g.shares) != 0 || fill(g, "solar") != 4 {
		t.Errorf("the gate kept %+v", g.shares)
	}
}
