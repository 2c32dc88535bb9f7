package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// MaxStaleness is the longest that a cache may decide without proof that it is current.
const MaxStaleness = 25 * time.Second

// mirror is a cache of one resource that knows how old it may be. It keeps of each object only
// what keep returns.
type mirror[T any] struct {
	source
	keep func(object) *T
	// changed, if set before the mirror runs, hears of every object that comes, changes or goes.
	changed func(name string, old, current *T)

	lock  sync.RWMutex
	items map[string]*T
	// currentAt is a moment at which the items were the cluster's. It is nil until the first list.
	currentAt atomic.Pointer[time.Time]
	// doubts counts the reasons to fill the mirror again that no fill has yet answered.
	doubts atomic.Int64
}

func newMirror[T any](from source, keep func(object) *T) *mirror[T] {
	return &mirror[T]{source: from, items: map[string]*T{}, keep: func(o object) *T {
		o.SetManagedFields(nil)
		return keep(o)
	}}
}

// whole keeps an object as it is.
func whole[T any](o object) *T { return any(o).(*T) }

func (m *mirror[T]) Resource() string { return m.resource.Name }

func (m *mirror[T]) Age() (time.Duration, bool) {
	at := m.currentAt.Load()
	if at == nil {
		return 0, false
	}
	return time.Since(*at), true
}

func (m *mirror[T]) fresh() bool {
	age, filled := m.Age()
	return filled && age < MaxStaleness && m.doubts.Load() == 0
}

func (m *mirror[T]) cached(name string) *T {
	m.lock.RLock()
	defer m.lock.RUnlock()
	return m.items[name]
}

func (m *mirror[T]) snapshot() []*T {
	m.lock.RLock()
	defer m.lock.RUnlock()
	return slices.AppendSeq(make([]*T, 0, len(m.items)), maps.Values(m.items))
}

// read asks kube-apiserver if the cache is stale or lacks the object.
func (m *mirror[T]) read(ctx context.Context, name string) (*T, error) {
	if m.fresh() {
		if item := m.cached(name); item != nil {
			return item, nil
		}
	}
	return m.readLive(ctx, name)
}

func (m *mirror[T]) readLive(ctx context.Context, name string) (*T, error) {
	live, err := m.get(ctx, name)
	if live == nil {
		return nil, err
	}
	return m.keep(live), nil
}

// readAll asks kube-apiserver if the cache is stale.
func (m *mirror[T]) readAll(ctx context.Context) ([]*T, error) {
	if m.fresh() {
		return m.snapshot(), nil
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	list, _, err := m.list(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var items []*T
	err = meta.EachListItem(list, func(item runtime.Object) error {
		items = append(items, m.keep(item.(object)))
		return nil
	})
	return items, err
}

// put stores an item, or removes the name for nil.
func (m *mirror[T]) put(name string, item *T) {
	m.lock.Lock()
	old := m.items[name]
	if item == nil {
		delete(m.items, name)
	} else {
		m.items[name] = item
	}
	m.lock.Unlock()
	if m.changed != nil {
		m.changed(name, old, item)
	}
}

func (m *mirror[T]) replace(items map[string]*T, asOf time.Time) {
	m.lock.Lock()
	before := m.items
	m.items = items
	m.lock.Unlock()
	m.currentAt.Store(&asOf)
	if m.changed == nil {
		return
	}
	for name, item := range items {
		m.changed(name, before[name], item)
	}
	for name, old := range before {
		if items[name] == nil {
			m.changed(name, old, nil)
		}
	}
}
