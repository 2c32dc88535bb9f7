// Package cluster is the engine.State of a real cluster. Caches answer while they are provably
// fresh. Volumes, misses and anything stale are read from kube-apiserver.
package cluster

import (
	"context"
	"sync"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/claimcheck/claimcheck/pkg/apis/review/validation"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Cache is the copy of one resource.
type Cache interface {
	Resource() string
	// Age is the time since the cache was last proved current, and false if it has never been filled.
	Age() (time.Duration, bool)
	follow(context.Context)
}

// State implements engine.State.
type State struct {
	namespaces     *mirror[corev1.Namespace]
	policies       *mirror[engine.Policy]
	storageClasses *mirror[storagev1.StorageClass]
	deviceClasses  *mirror[resourcev1.DeviceClass]
	configurations *mirror[tenant.CapsuleConfiguration]
	webhooks       *mirror[CapsuleWebhooks]
	volumes        source

	caches []Cache
}

// New returns a State that reads live until Run has filled its caches.
func New(config *rest.Config) (*State, error) {
	proto, json, err := newClients(config)
	if err != nil {
		return nil, err
	}
	capsule := tenant.SchemeGroupVersion.String()
	s := &State{
		namespaces: newMirror(newSource(proto, "namespaces", "v1"), whole[corev1.Namespace]),
		policies: newMirror(newSource(json, tenant.Resource, capsule),
			func(o object) *engine.Policy { return engine.NewPolicy(o.(*tenant.Tenant)) }),
		storageClasses: newMirror(newSource(proto, "storageclasses", "storage.k8s.io/v1"), whole[storagev1.StorageClass]),
		deviceClasses:  newMirror(newSource(json, "deviceclasses", validation.DeviceAPIVersions...), whole[resourcev1.DeviceClass]),
		configurations: newMirror(newSource(json, tenant.ConfigurationResource, capsule), whole[tenant.CapsuleConfiguration]),
		webhooks: newMirror(newSource(proto, "validatingwebhookconfigurations", "admissionregistration.k8s.io/v1"),
			func(o object) *CapsuleWebhooks {
				return findCapsuleWebhooks(o.(*admissionregistrationv1.ValidatingWebhookConfiguration))
			}),
		volumes: newSource(proto, "persistentvolumes", "v1"),
	}
	s.caches = []Cache{s.namespaces, s.policies, s.storageClasses, s.deviceClasses, s.configurations, s.webhooks}
	return s, nil
}

// Run keeps the caches current until the context ends.
func (s *State) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, cache := range s.caches {
		running.Go(func() { cache.follow(ctx) })
	}
	running.Wait()
}

// Caches returns every cache.
func (s *State) Caches() []Cache { return s.caches }

// Namespace confirms a cached "no Tenant", since kube-apiserver may see a new label first.
func (s *State) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	if cached := s.namespaces.cached(name); cached != nil && cached.Labels[tenant.Label] != "" && s.namespaces.fresh() {
		return cached, nil
	}
	return s.namespaces.readLive(ctx, name)
}

// Policy implements engine.State.
func (s *State) Policy(ctx context.Context, name string) (*engine.Policy, error) {
	return s.policies.read(ctx, name)
}

// Volume always asks kube-apiserver.
func (s *State) Volume(ctx context.Context, name string) (*corev1.PersistentVolume, error) {
	live, err := s.volumes.get(ctx, name)
	if live == nil {
		return nil, err
	}
	volume := live.(*corev1.PersistentVolume)
	volume.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolume"}
	return volume, nil
}

// StorageClass implements engine.State.
func (s *State) StorageClass(ctx context.Context, name string) (*storagev1.StorageClass, error) {
	return s.storageClasses.read(ctx, name)
}

// StorageClasses implements engine.State.
func (s *State) StorageClasses(ctx context.Context) ([]*storagev1.StorageClass, error) {
	return s.storageClasses.readAll(ctx)
}

// DeviceClass implements engine.State.
func (s *State) DeviceClass(ctx context.Context, name string) (*resourcev1.DeviceClass, error) {
	return s.deviceClasses.read(ctx, name)
}

// Configuration implements engine.State.
func (s *State) Configuration(ctx context.Context, name string) (*tenant.CapsuleConfiguration, error) {
	return s.configurations.read(ctx, name)
}

// Policies returns the cached Tenants.
func (s *State) Policies() []*engine.Policy { return s.policies.snapshot() }

// TenantCRDChanged has Tenants read live until they are listed again. A watch that began under the
// old schema has delivered them without the fields that it lacked.
func (s *State) TenantCRDChanged() { s.policies.doubts.Add(1) }

// Confirmed returns a view that reads namespaces live, for decisions that give a volume away.
func (s *State) Confirmed() engine.State { return confirmed{s} }

type confirmed struct{ *State }

func (c confirmed) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	return c.namespaces.readLive(ctx, name)
}

// Unconfirmed returns a view whose namespaces and Tenants are the caches', however old. It is for
// finding work, never for deciding.
func (s *State) Unconfirmed() engine.State { return unconfirmed{s} }

type unconfirmed struct{ *State }

func (u unconfirmed) Namespace(_ context.Context, name string) (*corev1.Namespace, error) {
	return u.namespaces.cached(name), nil
}

func (u unconfirmed) Policy(_ context.Context, name string) (*engine.Policy, error) {
	return u.policies.cached(name), nil
}
