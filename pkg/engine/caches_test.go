package engine

import (
	"math/rand/v2"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

func TestACacheKeepsToItsBudget(t *testing.T) {
	const budget = 1000
	c, random := newCache[int, int](budget), rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		key, size := random.IntN(30), 1+random.IntN(budget+100)
		c.add(key, size, size)
		if _, kept := c.get(key); kept != (size <= budget) {
			t.Fatalf("a value of %d bytes: kept is %v", size, kept)
		}
		held := 0
		for _, entry := range c.entries.Values() {
			held += entry.size
		}
		if held != c.used || held > budget {
			t.Fatalf("it holds %d bytes, and counts %d", held, c.used)
		}
	}
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestAPatternTakesAboutItsEstimate(t *testing.T) {
	for _, expression := range []string{"^solar-[a-z]+$", strings.Repeat("[a-z]{1,1000}", 7), `^\pL{90}$`, strings.Repeat("é", 4096), "^(a|b|cd){1,100}$"} {
		estimate, err := tenant.PatternSize(expression)
		if err != nil {
			t.Fatal(err)
		}
		compiled, before := make([]*regexp.Regexp, 20), liveHeap()
		for i := range compiled {
			compiled[i] = regexp.MustCompile(expression)
		}
		if each := (liveHeap() - before) / len(compiled); each > 2*estimate {
			t.Errorf("%.30s takes %d bytes, and is estimated at %d", expression, each, estimate)
		}
		runtime.KeepAlive(compiled)
	}
}

func TestTemplatesShareOneBudget(t *testing.T) {
	render, failed := newRenderer(&tenant.Tenant{}, nil), 0
	for range 1000 {
		if _, err := render.field(tenant.Field{Value: `{{ repeat 16000 "a" }}`}); err != nil {
			failed++
		}
	}
	if failed == 0 || failed == 1000 || render.spent > maxRendered+20_000 {
		t.Errorf("%d templates failed, after %d bytes", failed, render.spent)
	}
}
