package engine

import (
	"math"
	"regexp"
	"sync"
	"weak"

	"github.com/google/cel-go/cel"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// The caches' budgets, in estimated bytes. Together they leave most of the chart's limit free.
const (
	programBudget     = 32 << 20
	patternBudget     = 8 << 20
	matchBudget       = 8 << 20
	renderingBudget   = 48 << 20
	assumedBudget     = 16 << 20
	tenantValueBudget = 16 << 20

	// decodedPerByte is about what one byte of JSON takes as maps, or as compiled rules.
	decodedPerByte = 10
)

// caches hold what is built on first use. All Tenants share them, so that memory has one bound.
type caches struct {
	environment     func() (*cel.Env, error)
	programs        *cache[programKey, *program]
	patterns        *cache[string, *regexp.Regexp]
	matched         *cache[matchKey, bool]
	assumed         *cache[string, *Policy]
	assumedPolicies *cache[string, *ClaimPolicy]
	renderings      *cache[renderingKey, rendering]
	tenantValues    *cache[weak.Pointer[Policy], templateValue]
}

func newCaches() *caches {
	return &caches{
		environment:     sync.OnceValues(newEnvironment),
		programs:        newCache[programKey, *program](programBudget),
		patterns:        newCache[string, *regexp.Regexp](patternBudget),
		matched:         newCache[matchKey, bool](matchBudget),
		assumed:         newCache[string, *Policy](assumedBudget),
		assumedPolicies: newCache[string, *ClaimPolicy](assumedBudget),
		renderings:      newCache[renderingKey, rendering](renderingBudget),
		tenantValues:    newCache[weak.Pointer[Policy], templateValue](tenantValueBudget),
	}
}

type matchKey struct{ expression, name string }

// matches takes an expression that has passed validation. A result is a hundredth the size of a
// compiled expression, so those of thousands of Tenants fit where their expressions would not.
func (c *caches) matches(expression, name string) bool {
	const entryBytes = 150
	return c.matched.getOrBuild(matchKey{expression, name}, func() (bool, int) {
		return c.pattern(expression).MatchString(name), entryBytes + len(expression) + len(name)
	})
}

func (c *caches) pattern(expression string) *regexp.Regexp {
	return c.patterns.getOrBuild(expression, func() (*regexp.Regexp, int) {
		size, _ := tenant.PatternSize(expression)
		return regexp.MustCompile(expression), size
	})
}

type programKey struct {
	text      string
	costLimit uint64
}

func (c *caches) program(text string, costLimit uint64) *program {
	return c.programs.getOrBuild(programKey{text, costLimit}, func() (*program, int) {
		compiled := c.compile(text, costLimit)
		return compiled, compiled.Size
	})
}

// cache drops the least recently used values once their sizes add up to more than its budget.
type cache[K comparable, V any] struct {
	budget int

	lock    sync.Mutex
	entries *simplelru.LRU[K, sized[V]]
	used    int
}

type sized[V any] struct {
	value V
	size  int
}

func newCache[K comparable, V any](budget int) *cache[K, V] {
	c := &cache[K, V]{budget: budget}
	// NewLRU fails only for a size below one.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ K, dropped sized[V]) { c.used -= dropped.size })
	return c
}

func (c *cache[K, V]) get(key K) (V, bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	entry, found := c.entries.Get(key)
	return entry.value, found
}

func (c *cache[K, V]) add(key K, value V, size int) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.entries.Remove(key)
	if size > c.budget {
		return
	}
	c.entries.Add(key, sized[V]{value, size})
	c.used += size
	for c.used > c.budget {
		c.entries.RemoveOldest()
	}
}

func (c *cache[K, V]) getOrBuild(key K, build func() (value V, size int)) V {
	value, found := c.get(key)
	if !found {
		var size int
		value, size = build()
		c.add(key, value, size)
	}
	return value
}
