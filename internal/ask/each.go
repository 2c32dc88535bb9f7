package ask

import (
	"context"
	"sync"

	"k8s.io/client-go/util/workqueue"
)

// Progress hears how many of all questions have been answered.
type Progress func(done, total int)

// concurrency is well below what the server lets one user have in flight.
const concurrency = 16

// Each answers the items concurrently, and returns the results in their order.
func Each[Item, Result any](items []Item, progress Progress, answer func(Item) Result) []Result {
	var lock sync.Mutex
	results, done := make([]Result, len(items)), 0
	// Every item must get a result, so only answer itself heeds a cancellation.
	workqueue.ParallelizeUntil(context.Background(), concurrency, len(items), func(i int) {
		results[i] = answer(items[i])
		if progress != nil {
			lock.Lock()
			defer lock.Unlock()
			done++
			progress(done, len(items))
		}
	})
	return results
}

// All is Each for work that can fail. It returns the error of the first item that has one.
func All[Item, Result any](items []Item, progress Progress, answer func(Item) (Result, error)) ([]Result, error) {
	type outcome struct {
		result Result
		err    error
	}
	results := make([]Result, len(items))
	for i, o := range Each(items, progress, func(item Item) (o outcome) {
		o.result, o.err = answer(item)
		return o
	}) {
		if o.err != nil {
			return nil, o.err
		}
		results[i] = o.result
	}
	return results, nil
}
