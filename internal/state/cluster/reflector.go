package cluster

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

// follow keeps the mirror current until the context ends.
func (m *Mirror[T]) follow(ctx context.Context) {
	go m.keepProving(ctx)
	backoff := wait.Backoff{Duration: 800 * time.Millisecond, Cap: 12 * time.Second, Factor: 2, Jitter: 0.25, Steps: 10}
	nextDelay := backoff.DelayWithReset(clock.RealClock{}, 2*time.Minute)
	for ctx.Err() == nil {
		// A resource that is not served is no failure: its CRD or its API may come later.
		if err := m.listAndWatch(ctx); err != nil && !apierrors.IsNotFound(err) && ctx.Err() == nil {
			klog.InfoS("Refilling a cache", "resource", m.resource, "cause", err)
		}
		select {
		case <-time.After(nextDelay()):
		case <-m.relist:
		case <-ctx.Done():
		}
	}
}

func (m *Mirror[T]) listAndWatch(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-m.relist:
			cancel()
		case <-ctx.Done():
		}
	}()
	feed := &feed[T]{mirror: m}
	listWatch := cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{ListWithContextFunc: feed.list, WatchFuncWithContext: feed.watch}, feed)
	return cache.NewReflectorWithOptions(listWatch, &entry[T]{}, feed, cache.ReflectorOptions{Name: m.resource}).ListAndWatchWithContext(ctx)
}

// keepProving probes until the context ends. A request that finds the cache at rest wakes it, and
// reads live until the proof is there.
func (m *Mirror[T]) keepProving(ctx context.Context) {
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		if m.isResting() {
			m.demand.awaitRead(ctx, restingProbeInterval)
		}
		m.proof.check(ctx, m.newestVersion)
	}, probeInterval)
}

// distrust has the resource read live until it has been listed again.
func (m *Mirror[T]) distrust() {
	m.proof.revoke()
	select {
	case m.relist <- struct{}{}:
	default:
	}
}

// newestVersion asks kube-apiserver's watch cache how far it has got, with a list that is empty.
func (m *Mirror[T]) newestVersion(ctx context.Context) (string, error) {
	list, err := m.source.list(ctx, metav1.NamespaceAll, metav1.ListOptions{ResourceVersion: "0", FieldSelector: "metadata.name=claimcheck-probe"})
	if err != nil {
		return "", err
	}
	return list.(metav1.ListInterface).GetResourceVersion(), nil
}

// entry carries an item through the reflector, which holds a whole list before it stores any of it.
// With whole objects, a list of all volumes would take more memory than the server otherwise does.
type entry[T any] struct {
	metav1.PartialObjectMetadata
	item *T
}

// feed is both ends of a reflector: where it reads entries, and where it stores them.
type feed[T any] struct {
	mirror *Mirror[T]
	// listBegan is when the first page of the newest list was asked for.
	listBegan time.Time
}

func (f *feed[T]) entryOf(object engine.Object) *entry[T] {
	e := &entry[T]{item: f.mirror.itemOf(object)}
	e.Namespace, e.Name, e.ResourceVersion = object.GetNamespace(), object.GetName(), object.GetResourceVersion()
	return e
}

// IsWatchListSemanticsUnSupported keeps the reflector to plain lists, which every supported
// Kubernetes has, and which prove the cache current as of their start.
func (f *feed[T]) IsWatchListSemanticsUnSupported() bool { return true }

func (f *feed[T]) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	if options.Continue == "" {
		f.listBegan = time.Now()
	}
	// Any other version could come from a stale copy, and without pages.
	options.ResourceVersion = ""
	page, err := f.mirror.source.list(ctx, metav1.NamespaceAll, options)
	if apierrors.IsNotFound(err) {
		f.mirror.replace(map[string]*T{})
		f.mirror.proof.listed("", f.listBegan)
	}
	if err != nil {
		return nil, err
	}
	listed := page.(metav1.ListInterface)
	entries := &metainternal.List{ListMeta: metav1.ListMeta{ResourceVersion: listed.GetResourceVersion(), Continue: listed.GetContinue()}}
	return entries, meta.EachListItemWithAlloc(page, func(object runtime.Object) error {
		if e := f.entryOf(object.(engine.Object)); e.item != nil {
			entries.Items = append(entries.Items, e)
		}
		return nil
	})
}

func (f *feed[T]) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	ctx = f.mirror.proof.beginWatch(ctx, &options)
	events, err := f.mirror.source.watch(ctx, options)
	if err != nil {
		return nil, err
	}
	return watch.Filter(events, func(event watch.Event) (watch.Event, bool) {
		switch event.Type {
		case watch.Error:
			// A watch that the proof has ended is to be resumed, and an error would cost a new list.
			return event, ctx.Err() == nil
		case watch.Bookmark:
			bookmark := &entry[T]{}
			bookmark.ResourceVersion = event.Object.(engine.Object).GetResourceVersion()
			event.Object = bookmark
		default:
			event.Object = f.entryOf(event.Object.(engine.Object))
		}
		return event, true
	}), nil
}

func (f *feed[T]) Add(object any) error { return f.Update(object) }

func (f *feed[T]) Update(object any) error {
	e := object.(*entry[T])
	f.mirror.put(keyOf(e), e.item)
	return nil
}

func (f *feed[T]) Delete(object any) error {
	f.mirror.put(keyOf(object.(*entry[T])), nil)
	return nil
}

func (f *feed[T]) Replace(objects []any, version string) error {
	items := make(map[string]*T, len(objects))
	for _, object := range objects {
		e := object.(*entry[T])
		items[keyOf(e)] = e.item
	}
	f.mirror.replace(items)
	f.mirror.proof.listed(version, f.listBegan)
	return nil
}

func (f *feed[T]) Resync() error { return nil }

// UpdateResourceVersion is called after each event and each bookmark has been stored.
func (f *feed[T]) UpdateResourceVersion(version string) { f.mirror.proof.reached(version) }
