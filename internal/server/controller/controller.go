// Package controller is the work queue and the watch that the server's background work shares.
package controller

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
)

const syncTimeout = 30 * time.Second

// Loop calls its sync function for each key that is added, and again with a back-off if that fails.
type Loop[K comparable] struct {
	workqueue.TypedRateLimitingInterface[K]
	failure string
	sync    func(context.Context, K) error
}

// NewLoop takes what to log when sync fails.
func NewLoop[K comparable](failure string, sync func(context.Context, K) error) *Loop[K] {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[K](20*time.Millisecond, 10*time.Second)
	return &Loop[K]{workqueue.NewTypedRateLimitingQueue(backoff), failure, sync}
}

// Run works until the context ends.
func (l *Loop[K]) Run(ctx context.Context, workers int) {
	defer l.ShutDown()
	for range workers {
		go func() {
			for l.work(ctx) {
			}
		}()
	}
	<-ctx.Done()
}

func (l *Loop[K]) work(ctx context.Context) (more bool) {
	key, closed := l.Get()
	if closed {
		return false
	}
	defer l.Done(key)
	syncCtx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	err := l.sync(syncCtx, key)
	if err == nil {
		l.Forget(key)
		return true
	}
	// Every replica does the same work, so conflicts are usual.
	if !apierrors.IsConflict(err) && ctx.Err() == nil {
		klog.ErrorS(err, l.failure, "key", key)
	}
	l.AddRateLimited(key)
	return true
}

// APIServices is the resource that registers every API of a cluster.
var APIServices = schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}

// Target is one object, or all of a resource if it has no Name.
type Target struct {
	Resource        schema.GroupVersionResource
	Namespace, Name string
}

// OnChange calls changed whenever a target comes, changes or goes, until the context ends.
func OnChange(ctx context.Context, client metadata.Interface, changed func(), targets ...Target) {
	for _, target := range targets {
		informer := metadatainformer.NewFilteredMetadataInformer(client, target.Resource, target.Namespace, 0, nil, func(options *metav1.ListOptions) {
			if target.Name != "" {
				options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, target.Name).String()
			}
		}).Informer()
		// Adding a handler fails only once the informer has stopped.
		_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { changed() },
			UpdateFunc: func(_, _ any) { changed() },
			DeleteFunc: func(any) { changed() },
		})
		go informer.RunWithContext(ctx)
	}
}
