// Package cluster is the state.Cluster of a real cluster. Caches answer while they are provably
// fresh. Volumes, claims, misses and anything stale are read from kube-apiserver.
package cluster

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/state"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Cache is the copy of one resource.
type Cache interface {
	Resource() string
	// IsFilled reports whether the resource has been listed.
	IsFilled() bool
	// Age is the time since the cache was last proved current. It is zero while a healthy cache rests.
	Age() time.Duration
	follow(context.Context)
	followOnDemand(context.Context)
}

// State implements state.Cluster.
type State struct {
	sourceOf func(*kinds.Kind) source
	// caches always run, and onDemand only while reviews read them.
	caches, onDemand []Cache
	inventory

	Namespaces *Mirror[corev1.Namespace]
	Tenants    *Mirror[engine.Policy]
	// PolicyCache is the cache behind ClaimPolicies.
	PolicyCache    *Mirror[engine.ClaimPolicy]
	Webhooks       *Mirror[state.CapsuleWebhooks]
	storageClasses *Mirror[storagev1.StorageClass]
	deviceClasses  *Mirror[resourcev1.DeviceClass]
	configurations *Mirror[tenant.CapsuleConfiguration]
	volumes        *Mirror[VolumeSketch]
	// policySet is shared by all decisions until a policy changes.
	policySet atomic.Pointer[func() *engine.ClaimPolicies]
	// pendingClaims exists only if a controller has asked for it.
	pendingClaims *Mirror[corev1.PersistentVolumeClaim]
}

// New returns a State that reads live until Run has filled its caches.
func New(config *rest.Config) (*State, error) {
	clients, err := newClients(config)
	if err != nil {
		return nil, err
	}
	return newState(clients.sourceOf), nil
}

func newState(sourceOf func(*kinds.Kind) source) *State {
	s := &State{sourceOf: sourceOf}
	s.Namespaces = addMirror(s, kinds.Namespace, whole[corev1.Namespace])
	s.Tenants = addMirror(s, kinds.Tenant, keepPolicy)
	s.followClaimPolicies()
	// A request may need all of these, and there can be thousands: too many to read live while a cache wakes.
	s.Tenants.neverRests, s.PolicyCache.neverRests = true, true
	s.Webhooks = addMirror(s, kinds.ValidatingWebhookConfiguration, keepCapsuleWebhooks)
	s.storageClasses = addMirror(s, kinds.StorageClass, whole[storagev1.StorageClass])
	s.deviceClasses = addMirror(s, kinds.DeviceClass, whole[resourcev1.DeviceClass])
	s.configurations = addMirror(s, kinds.CapsuleConfiguration, whole[tenant.CapsuleConfiguration])
	s.volumes = addOnDemand(s, kinds.PersistentVolume, keepSketch)
	s.inventory = newInventory(s)
	return s
}

func addOnDemand[T any](s *State, kind *kinds.Kind, keep func(engine.Object, *T) *T) *Mirror[T] {
	mirror := newMirror(kind.Resource, s.sourceOf(kind), keep)
	s.onDemand = append(s.onDemand, mirror)
	return mirror
}

func addMirror[T any](s *State, kind *kinds.Kind, keep func(engine.Object, *T) *T) *Mirror[T] {
	mirror := newMirror(kind.Resource, s.sourceOf(kind), keep)
	s.caches = append(s.caches, mirror)
	return mirror
}

// keepPolicy keeps what has been compiled for as long as the Tenant stays the same.
func keepPolicy(object engine.Object, cached *engine.Policy) *engine.Policy {
	t := object.(*tenant.Tenant)
	t.GetObjectKind().SetGroupVersionKind(kinds.Tenant.Best())
	if cached != nil && reflect.DeepEqual(cached.Tenant, t) {
		return cached
	}
	return engine.NewPolicy(t)
}

// Run keeps the caches current until the context ends.
func (s *State) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, cache := range s.caches {
		running.Go(func() { cache.follow(ctx) })
	}
	for _, cache := range s.onDemand {
		if !slices.Contains(s.caches, cache) {
			running.Go(func() { cache.followOnDemand(ctx) })
		}
	}
	running.Wait()
}

// Caches returns the caches that always run.
func (s *State) Caches() []Cache { return s.caches }

// Namespace confirms a cached "no Tenant", since kube-apiserver may see a new label first.
func (s *State) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	if cached := s.Namespaces.Cached(name); cached != nil && cached.Labels[tenant.Label] != "" && s.Namespaces.isWantedAndFresh() {
		return cached, nil
	}
	return s.Namespaces.readLive(ctx, name)
}

// Policy implements engine.State.
func (s *State) Policy(ctx context.Context, name string) (*engine.Policy, error) {
	return s.Tenants.read(ctx, name)
}

// Policies implements engine.State.
func (s *State) Policies(ctx context.Context) ([]*engine.Policy, error) {
	return s.Tenants.readAll(ctx)
}

// Volume always asks kube-apiserver.
func (s *State) Volume(ctx context.Context, name string) (*corev1.PersistentVolume, error) {
	return readLive[corev1.PersistentVolume](ctx, s, kinds.PersistentVolume, "", name)
}

// VolumeClaim always asks kube-apiserver.
func (s *State) VolumeClaim(ctx context.Context, namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	return readLive[corev1.PersistentVolumeClaim](ctx, s, kinds.PersistentVolumeClaim, namespace, name)
}

func readLive[T any](ctx context.Context, s *State, kind *kinds.Kind, namespace, name string) (*T, error) {
	live, err := s.sourceOf(kind).get(ctx, namespace, name)
	if live == nil {
		return nil, err
	}
	// Decoding drops the kind, and conditions can see it.
	live.GetObjectKind().SetGroupVersionKind(kind.Best())
	return any(live).(*T), nil
}

// StorageClass implements engine.State.
func (s *State) StorageClass(ctx context.Context, name string) (*storagev1.StorageClass, error) {
	return s.storageClasses.read(ctx, name)
}

// StorageClasses implements engine.State.
func (s *State) StorageClasses(ctx context.Context) ([]*storagev1.StorageClass, error) {
	return s.storageClasses.readAll(ctx)
}

// AttributesClass always asks kube-apiserver: only a rule with a selector reads one.
func (s *State) AttributesClass(ctx context.Context, name string) (*storagev1.VolumeAttributesClass, error) {
	return readLive[storagev1.VolumeAttributesClass](ctx, s, kinds.VolumeAttributesClass, "", name)
}

// DeviceClasses asks kube-apiserver once at most, however many of the classes the cache lacks.
func (s *State) DeviceClasses(ctx context.Context, names []string) (map[string]*resourcev1.DeviceClass, error) {
	classes := make(map[string]*resourcev1.DeviceClass, len(names))
	var missing []string
	fresh := s.deviceClasses.isWantedAndFresh()
	for _, name := range names {
		if class := s.deviceClasses.Cached(name); class != nil && fresh {
			classes[name] = class
		} else {
			missing = append(missing, name)
		}
	}
	var live []*resourcev1.DeviceClass
	var err error
	switch len(missing) {
	case 0:
	case 1:
		live = make([]*resourcev1.DeviceClass, 1)
		live[0], err = s.deviceClasses.readLive(ctx, missing[0])
	default:
		live, err = s.deviceClasses.readAllLive(ctx, metav1.NamespaceAll)
	}
	for _, class := range live {
		if class != nil && slices.Contains(missing, class.Name) {
			classes[class.Name] = class
		}
	}
	return classes, err
}

// Configuration implements engine.State.
func (s *State) Configuration(ctx context.Context, name string) (*tenant.CapsuleConfiguration, error) {
	return s.configurations.read(ctx, name)
}

// TenantCRDChanged has Tenants read live until they are listed again. A watch that began under the
// old schema has delivered them without the fields that it lacked.
func (s *State) TenantCRDChanged() { s.Tenants.distrust() }
