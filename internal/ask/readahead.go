package ask

import (
	"context"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// One page is listed after every readsPerPage single reads, so a few reads never list a large collection.
const (
	readsPerPage  = 20
	readAheadPage = 200
)

// readAhead lists a kind in a namespace a page at a time, for as long as its objects keep being asked for.
type readAhead struct {
	*online
	// shelves maps a Scope to its *shelf.
	shelves sync.Map
}

type shelf struct {
	lock    sync.Mutex
	objects map[string]engine.Object
	reads   int
	next    string
	// complete is set after the last page, and abandoned after a failed one: the user may lack "list".
	complete, abandoned bool
}

// ReadingAhead is Online for one short command. Get may answer with an object as it was earlier
// in the command. Reviews are always asked.
func ReadingAhead(config *rest.Config) (Cluster, error) {
	cluster, err := newOnline(config)
	return &readAhead{online: cluster}, err
}

func (c *readAhead) Get(ctx context.Context, kind *kinds.Kind, namespace, name string) (engine.Object, error) {
	stored, _ := c.shelves.LoadOrStore(Scope{kind, namespace}, &shelf{objects: map[string]engine.Object{}})
	s := stored.(*shelf)
	if object, known := s.lookUp(name); known {
		return object, nil
	}
	object, err := c.online.Get(ctx, kind, namespace, name)
	if err == nil {
		s.countRead(func(next string) (page, error) { return c.page(ctx, kind, namespace, readAheadPage, next) })
	}
	return object, err
}

func (s *shelf) lookUp(name string) (_ engine.Object, known bool) {
	s.lock.Lock()
	defer s.lock.Unlock()
	object, known := s.objects[name]
	return object, known || s.complete
}

func (s *shelf) countRead(list func(next string) (page, error)) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.reads++
	if s.reads%readsPerPage != 0 || s.complete || s.abandoned {
		return
	}
	listed, err := list(s.next)
	for _, object := range listed.objects {
		s.objects[object.GetName()] = object
	}
	s.next, s.abandoned, s.complete = listed.next, err != nil, err == nil && listed.next == ""
}
