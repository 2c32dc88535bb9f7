package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Mirror is a cache of one resource that knows how old it may be. Of each object it holds only
// what keep makes of it. Its keys are names, or "namespace/name".
type Mirror[T any] struct {
	resource string
	source   source
	// keep returns nil for an object that is of no interest. cached is what the mirror has of it.
	keep func(object engine.Object, cached *T) *T
	// listeners are set before the mirror runs.
	listeners []func(key string, old, current *T)
	proof     *proof
	// relist asks for a new list.
	relist chan struct{}
	demand *demand
	// neverRests keeps the cache proved even while no request reads it.
	neverRests bool

	lock  sync.RWMutex
	items map[string]*T
}

func newMirror[T any](resource string, from source, keep func(engine.Object, *T) *T) *Mirror[T] {
	return &Mirror[T]{resource: resource, source: from, keep: keep, proof: newProof(), relist: make(chan struct{}, 1), demand: newDemand(), items: map[string]*T{}}
}

// whole keeps an object as it is.
func whole[T any](object engine.Object, _ *T) *T { return any(object).(*T) }

// OnChange must be called before the State runs. The listener hears of every item that comes,
// changes or goes, and must not block.
func (m *Mirror[T]) OnChange(listener func(key string, old, current *T)) {
	m.listeners = append(m.listeners, listener)
}

// Resource implements Cache.
func (m *Mirror[T]) Resource() string { return m.resource }

// IsFilled implements Cache.
func (m *Mirror[T]) IsFilled() bool { return !m.proof.provedAt().IsZero() }

// Age implements Cache.
func (m *Mirror[T]) Age() time.Duration {
	if !m.IsFilled() || m.isExcused() {
		return 0
	}
	return time.Since(m.proof.provedAt())
}

// Cached returns the item, however old it is, or nil.
func (m *Mirror[T]) Cached(key string) *T {
	m.lock.RLock()
	defer m.lock.RUnlock()
	return m.items[key]
}

// AllCached returns every item, however old.
func (m *Mirror[T]) AllCached() []*T {
	m.lock.RLock()
	defer m.lock.RUnlock()
	return slices.AppendSeq(make([]*T, 0, len(m.items)), maps.Values(m.items))
}

// read asks kube-apiserver if the cache is stale or lacks the cluster-scoped object.
func (m *Mirror[T]) read(ctx context.Context, name string) (*T, error) {
	if item := m.Cached(name); item != nil && m.isWantedAndFresh() {
		return item, nil
	}
	return m.readLive(ctx, name)
}

func (m *Mirror[T]) readLive(ctx context.Context, name string) (*T, error) {
	live, err := m.source.get(ctx, "", name)
	if live == nil {
		return nil, err
	}
	return m.itemOf(live), nil
}

// readAll asks kube-apiserver if the cache is stale.
func (m *Mirror[T]) readAll(ctx context.Context) ([]*T, error) {
	if m.isWantedAndFresh() {
		return m.AllCached(), nil
	}
	return m.readAllLive(ctx, metav1.NamespaceAll)
}

func (m *Mirror[T]) readAllLive(ctx context.Context, namespace string) (items []*T, _ error) {
	objects, err := listLive(ctx, m.source, namespace)
	for _, object := range objects {
		if item := m.itemOf(object); item != nil {
			items = append(items, item)
		}
	}
	return items, err
}

// listLive returns nothing for a resource that is not served.
func listLive(ctx context.Context, from source, namespace string) (objects []engine.Object, _ error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	list, err := from.list(ctx, namespace, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(object runtime.Object) error {
		objects = append(objects, object.(engine.Object))
		return nil
	})
	return objects, err
}

func (m *Mirror[T]) itemOf(object engine.Object) *T {
	object.SetManagedFields(nil)
	return m.keep(object, m.Cached(keyOf(object)))
}

func keyOf(object metav1.Object) string { return cache.MetaObjectToName(object).String() }

// put stores an item, or removes the key for nil.
func (m *Mirror[T]) put(key string, item *T) {
	m.lock.Lock()
	old := m.items[key]
	if item == nil {
		delete(m.items, key)
	} else {
		m.items[key] = item
	}
	m.lock.Unlock()
	m.notify(key, old, item)
}

func (m *Mirror[T]) replace(items map[string]*T) {
	m.lock.Lock()
	before := m.items
	m.items = items
	m.lock.Unlock()
	for key, item := range items {
		m.notify(key, before[key], item)
	}
	for key, old := range before {
		if items[key] == nil {
			m.notify(key, old, nil)
		}
	}
}

func (m *Mirror[T]) notify(key string, old, current *T) {
	if old == current {
		return
	}
	for _, listener := range m.listeners {
		listener(key, old, current)
	}
}
