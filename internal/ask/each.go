package ask

import "sync"

// Progress hears how many of all questions have been answered.
type Progress func(done, total int)

// concurrency is well below what the server lets one user have in flight.
const concurrency = 16

// Each answers the items concurrently, and returns the results in their order.
func Each[Item, Result any](items []Item, progress Progress, answer func(Item) Result) []Result {
	var (
		lock          sync.Mutex
		started, done int
		working       sync.WaitGroup
	)
	results := make([]Result, len(items))
	next := func(finishedOne bool) int {
		lock.Lock()
		defer lock.Unlock()
		if finishedOne && progress != nil {
			done++
			progress(done, len(items))
		}
		started++
		return started - 1
	}
	for range concurrency {
		working.Go(func() {
			for i := next(false); i < len(items); i = next(true) {
				results[i] = answer(items[i])
			}
		})
	}
	working.Wait()
	return results
}
