package engine

import (
	"regexp"
	"sync"

	"github.com/google/cel-go/cel"
	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	cachedPrograms   = 2048
	cachedPatterns   = 8192
	cachedRenderings = 8192
	cachedTenants    = 16
)

// caches hold what is built on first use. All Tenants share them, so that memory has one bound.
type caches struct {
	environment        func() (*cel.Env, error)
	conditions, shapes *lru.Cache[string, *program]
	patterns           *lru.Cache[string, *regexp.Regexp]
	policies           *lru.Cache[string, *Policy]
	renderings         *lru.Cache[renderingKey, rendering]
	tenantValues       *lru.Cache[policyID, templateValue]
}

func newCaches() *caches {
	return &caches{
		environment:  sync.OnceValues(newEnvironment),
		conditions:   newCache[string, *program](cachedPrograms),
		shapes:       newCache[string, *program](cachedPrograms),
		patterns:     newCache[string, *regexp.Regexp](cachedPatterns),
		policies:     newCache[string, *Policy](cachedTenants),
		renderings:   newCache[renderingKey, rendering](cachedRenderings),
		tenantValues: newCache[policyID, templateValue](cachedTenants),
	}
}

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // It fails only for a size below one.
	return cache
}

func buildOnce[K comparable, V any](cache *lru.Cache[K, V], key K, build func(K) V) V {
	built, ok := cache.Get(key)
	if !ok {
		built = build(key)
		cache.Add(key, built)
	}
	return built
}

// pattern takes an expression that has passed validation.
func (c *caches) pattern(expression string) *regexp.Regexp {
	return buildOnce(c.patterns, expression, regexp.MustCompile)
}

func (c *caches) condition(expression string) *program {
	return buildOnce(c.conditions, expression, func(text string) *program { return c.compile(text, expressionCostLimit) })
}

func (c *caches) shape(text string) *program {
	return buildOnce(c.shapes, text, func(text string) *program { return c.compile(text, shapeCostLimit) })
}
