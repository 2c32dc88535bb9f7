package cluster

import (
	"maps"
	"slices"
	"sync"
)

// index keeps a value for each item of a mirror, in groups that can be read in order.
type index[Key comparable, Value any] struct {
	order func(a, b Value) int

	lock   sync.Mutex
	groups map[Key]*group[Value]
}

type group[Value any] struct {
	values map[string]Value
	// sorted is nil from a change until the next read.
	sorted []Value
}

// newIndex takes a function that returns false for an item in no group.
func newIndex[Key comparable, Value, T any](mirror *Mirror[T], place func(*T) (Key, Value, bool), order func(a, b Value) int) *index[Key, Value] {
	i := &index[Key, Value]{order: order, groups: map[Key]*group[Value]{}}
	mirror.OnChange(func(name string, old, current *T) {
		i.lock.Lock()
		defer i.lock.Unlock()
		if old != nil {
			if key, _, placed := place(old); placed {
				i.remove(key, name)
			}
		}
		if current != nil {
			if key, value, placed := place(current); placed {
				i.add(key, name, value)
			}
		}
	})
	return i
}

func (i *index[Key, Value]) add(key Key, name string, value Value) {
	if i.groups[key] == nil {
		i.groups[key] = &group[Value]{values: map[string]Value{}}
	}
	i.groups[key].values[name], i.groups[key].sorted = value, nil
}

func (i *index[Key, Value]) remove(key Key, name string) {
	g := i.groups[key]
	delete(g.values, name)
	g.sorted = nil
	if len(g.values) == 0 {
		delete(i.groups, key)
	}
}

// get returns a slice that must not be changed.
func (i *index[Key, Value]) get(key Key) []Value {
	i.lock.Lock()
	defer i.lock.Unlock()
	g := i.groups[key]
	if g == nil {
		return nil
	}
	if g.sorted == nil {
		g.sorted = slices.SortedFunc(maps.Values(g.values), i.order)
	}
	return g.sorted
}
