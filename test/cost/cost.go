// Package cost holds a fuzzed function to a budget of memory and time.
package cost

import (
	"runtime"
	"testing"
	"time"
)

// runaway is far beyond any honest run, on any machine. It finds hangs, and measures no speed.
const runaway = 8 * time.Second

// Within fails the test if run allocates more than that many bytes in all, or runs away. It must
// not be used in parallel tests, whose allocations would count too.
func Within(t *testing.T, bytes int, run func()) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	done := make(chan struct{})
	go func() {
		defer close(done)
		run()
	}()
	select {
	case <-done:
	case <-time.After(runaway):
		t.Fatalf("still running after %s", runaway)
	}
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > uint64(bytes) {
		t.Errorf("allocated %d KiB; the budget is %d KiB", allocated>>10, bytes>>10)
	}
}
