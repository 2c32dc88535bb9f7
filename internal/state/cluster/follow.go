package cluster

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/klog/v2"
)

// An informer cannot tell a quiet watch from a hung one. Here each watch is short, and only one
// that kube-apiserver itself ends on time proves that nothing from before its start is missing.
const (
	watchLength = 8 * time.Second
	watchGrace  = 4 * time.Second
	// watchSlack is for the reply's way here: kube-apiserver's timer starts before it is sent.
	watchSlack  = time.Second
	pageSize    = 500
	pageTimeout = 15 * time.Second
	retryPause  = time.Second
)

var errWatchCutShort = errors.New("the watch ended at once")

// follow keeps the mirror current until the context ends.
func (m *mirror[T]) follow(ctx context.Context) {
	wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
		doubts := m.doubts.Load()
		apiVersion, version, err := m.fill(ctx)
		if err == nil {
			m.doubts.Add(-doubts)
		}
		for err == nil && m.doubts.Load() == 0 {
			version, err = m.watch(ctx, apiVersion, version)
		}
		if err != nil && !apierrors.IsNotFound(err) && ctx.Err() == nil {
			klog.InfoS("Refilling a cache", "resource", m.Resource(), "cause", err)
		}
	}, retryPause, 1, true)
}

// fill replaces the items, a page at a time. A resource that is not served has none.
func (m *mirror[T]) fill(ctx context.Context) (apiVersion, version string, _ error) {
	started, items := time.Now(), map[string]*T{}
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		pageCtx, cancel := context.WithTimeout(ctx, pageTimeout)
		page, apiVersion, err := m.list(pageCtx, options)
		cancel()
		if apierrors.IsNotFound(err) {
			m.replace(map[string]*T{}, started)
		}
		if err != nil {
			return "", "", err
		}
		if err := meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
			items[item.(object).GetName()] = m.keep(item.(object))
			return nil
		}); err != nil {
			return "", "", err
		}
		list := page.(metav1.ListInterface)
		if options.Continue = list.GetContinue(); options.Continue == "" {
			m.replace(items, started)
			return apiVersion, list.GetResourceVersion(), nil
		}
	}
}

// watch applies the events of one watch, and returns the version to go on from.
func (m *mirror[T]) watch(ctx context.Context, apiVersion, version string) (string, error) {
	started := time.Now()
	ctx, cancel := context.WithTimeout(ctx, watchLength+watchGrace)
	defer cancel()
	events, err := withOptions(m.resource.Request(apiVersion), &metav1.ListOptions{
		Watch: true, ResourceVersion: version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(watchLength.Seconds())),
	}).Watch(ctx)
	if err != nil {
		return "", err
	}
	defer events.Stop()
	// client-go may have spent seconds on retries, and then returns an empty watch and no error.
	opened := time.Now()
	for event := range events.ResultChan() {
		if event.Type == watch.Error {
			return "", apierrors.FromObject(event.Object)
		}
		changed := event.Object.(object)
		version = changed.GetResourceVersion()
		switch event.Type {
		case watch.Added, watch.Modified:
			m.put(changed.GetName(), m.keep(changed))
		case watch.Deleted:
			m.put(changed.GetName(), nil)
		}
	}
	switch elapsed := time.Since(opened); {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case elapsed >= watchLength-watchSlack:
		m.currentAt.Store(&started)
	case elapsed < retryPause:
		return "", errWatchCutShort
	}
	return version, nil
}
