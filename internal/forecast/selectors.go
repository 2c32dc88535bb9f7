package forecast

import (
	"sync"

	dracel "k8s.io/dynamic-resource-allocation/cel"
)

// Selectors compiles the expressions that select devices. Its compiler takes megabytes, so it is
// made at the first use. Give it no tenant's expression that expression.IsTame has not passed.
var Selectors = sync.OnceValue(func() *dracel.Cache {
	const entries = 32
	return dracel.NewCache(entries, dracel.Features{EnableConsumableCapacity: true})
})
