package cluster

import (
	"maps"
	"slices"
	"sync"
)

// index keeps a value for each item of a mirror, in groups that are read in order.
type index[Key, Value comparable] struct {
	order func(a, b Value) int

	lock   sync.Mutex
	groups map[Key]group[Value]
}

type group[Value any] struct {
	values []Value
	// published is set once values has been sorted and handed out. It must then be copied to be changed.
	published bool
}

// newIndex takes a function that returns false for an item in no group.
func newIndex[Key, Value comparable, T any](mirror *Mirror[T], place func(*T) (Key, Value, bool), order func(a, b Value) int) *index[Key, Value] {
	i := &index[Key, Value]{order: order, groups: map[Key]group[Value]{}}
	apply := func(item *T, change func([]Value, Value) []Value) {
		if item == nil {
			return
		}
		if key, value, placed := place(item); placed {
			i.store(key, change(i.changeable(key), value))
		}
	}
	mirror.OnChange(func(_ string, old, current *T) {
		i.lock.Lock()
		defer i.lock.Unlock()
		apply(old, func(values []Value, gone Value) []Value {
			return slices.DeleteFunc(values, func(v Value) bool { return v == gone })
		})
		apply(current, func(values []Value, added Value) []Value { return append(values, added) })
	})
	return i
}

func (i *index[Key, Value]) changeable(key Key) []Value {
	if i.groups[key].published {
		return slices.Clone(i.groups[key].values)
	}
	return i.groups[key].values
}

func (i *index[Key, Value]) store(key Key, values []Value) {
	if len(values) == 0 {
		delete(i.groups, key)
	} else {
		i.groups[key] = group[Value]{values: values}
	}
}

// get returns a slice that must not be changed.
func (i *index[Key, Value]) get(key Key) []Value {
	i.lock.Lock()
	defer i.lock.Unlock()
	g, found := i.groups[key]
	if found && !g.published {
		slices.SortFunc(g.values, i.order)
		i.groups[key] = group[Value]{g.values, true}
	}
	return g.values
}

func (i *index[Key, Value]) keys() []Key {
	i.lock.Lock()
	defer i.lock.Unlock()
	return slices.Collect(maps.Keys(i.groups))
}
