// Package memory is an engine.State made of given objects: a cluster described in files, or the
// assumptions of a review laid over the real one.
package memory

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Objects holds objects by name.
type Objects struct {
	Namespaces     map[string]*corev1.Namespace
	Policies       map[string]*engine.Policy
	Volumes        map[string]*corev1.PersistentVolume
	StorageClasses map[string]*storagev1.StorageClass
	DeviceClasses  map[string]*resourcev1.DeviceClass
	configurations map[string]*tenant.CapsuleConfiguration
	// volumeClaims are by "namespace/name".
	volumeClaims map[string]*corev1.PersistentVolumeClaim
}

// Add takes in the objects of the kinds that the engine reads, and passes over the rest. A later
// object replaces an earlier one of its name.
func (o *Objects) Add(objects ...metav1.Object) {
	for _, object := range objects {
		name := object.GetName()
		switch object := object.(type) {
		case *corev1.Namespace:
			// Kubernetes gives every namespace this label.
			named := object.DeepCopy()
			metav1.SetMetaDataLabel(&named.ObjectMeta, corev1.LabelMetadataName, name)
			put(&o.Namespaces, name, named)
		case *tenant.Tenant:
			put(&o.Policies, name, engine.NewPolicy(object))
		case *corev1.PersistentVolume:
			put(&o.Volumes, name, object)
		case *corev1.PersistentVolumeClaim:
			put(&o.volumeClaims, object.Namespace+"/"+name, object)
		case *storagev1.StorageClass:
			put(&o.StorageClasses, name, object)
		case *resourcev1.DeviceClass:
			put(&o.DeviceClasses, name, object)
		case *tenant.CapsuleConfiguration:
			put(&o.configurations, name, object)
		}
	}
}

func put[T any](objects *map[string]*T, name string, object *T) {
	if *objects == nil {
		*objects = map[string]*T{}
	}
	(*objects)[name] = object
}

// Over returns a State in which the objects hide those of base. With a nil base, they are all
// that exists.
func (o *Objects) Over(base engine.State) engine.State { return &state{o, base} }

type state struct {
	objects *Objects
	base    engine.State
}

func get[T any](ctx context.Context, name string, own map[string]*T, base engine.State, read func(engine.State, context.Context, string) (*T, error)) (*T, error) {
	if object, ok := own[name]; ok || base == nil {
		return object, nil
	}
	return read(base, ctx, name)
}

func (s *state) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	return get(ctx, name, s.objects.Namespaces, s.base, engine.State.Namespace)
}

func (s *state) Policy(ctx context.Context, name string) (*engine.Policy, error) {
	return get(ctx, name, s.objects.Policies, s.base, engine.State.Policy)
}

func (s *state) Volume(ctx context.Context, name string) (*corev1.PersistentVolume, error) {
	if written := s.objects.Volumes[name]; written != nil {
		return withDefaults(*written), nil
	}
	return get(ctx, name, s.objects.Volumes, s.base, engine.State.Volume)
}

// withDefaults adds what Kubernetes fills in and a condition can see. Add must not, since a default
// would override the cluster's value when the volume is laid over it.
func withDefaults(volume corev1.PersistentVolume) *corev1.PersistentVolume {
	volume.APIVersion, volume.Kind = "v1", "PersistentVolume"
	volume.Spec.PersistentVolumeReclaimPolicy = cmp.Or(volume.Spec.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
	volume.Spec.VolumeMode = cmp.Or(volume.Spec.VolumeMode, new(corev1.PersistentVolumeFilesystem))
	volume.Status.Phase = cmp.Or(volume.Status.Phase, corev1.VolumeAvailable)
	return &volume
}

func (s *state) StorageClass(ctx context.Context, name string) (*storagev1.StorageClass, error) {
	return get(ctx, name, s.objects.StorageClasses, s.base, engine.State.StorageClass)
}

func (s *state) VolumeClaim(ctx context.Context, namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	if claim, ok := s.objects.volumeClaims[namespace+"/"+name]; ok || s.base == nil {
		return claim, nil
	}
	return s.base.VolumeClaim(ctx, namespace, name)
}

func (s *state) DeviceClasses(ctx context.Context, names []string) (map[string]*resourcev1.DeviceClass, error) {
	classes := map[string]*resourcev1.DeviceClass{}
	var others []string
	for _, name := range names {
		if class := s.objects.DeviceClasses[name]; class != nil {
			classes[name] = class
		} else {
			others = append(others, name)
		}
	}
	if s.base == nil || len(others) == 0 {
		return classes, nil
	}
	underlying, err := s.base.DeviceClasses(ctx, others)
	maps.Copy(classes, underlying)
	return classes, err
}

func (s *state) Configuration(ctx context.Context, name string) (*tenant.CapsuleConfiguration, error) {
	return get(ctx, name, s.objects.configurations, s.base, engine.State.Configuration)
}

func (s *state) StorageClasses(ctx context.Context) ([]*storagev1.StorageClass, error) {
	return list(ctx, s.objects.StorageClasses, s.base, engine.State.StorageClasses, (*storagev1.StorageClass).GetName)
}

func (s *state) Policies(ctx context.Context) ([]*engine.Policy, error) {
	return list(ctx, s.objects.Policies, s.base, engine.State.Policies, func(p *engine.Policy) string { return p.Tenant.Name })
}

func list[T any](ctx context.Context, own map[string]*T, base engine.State, read func(engine.State, context.Context) ([]*T, error), nameOf func(*T) string) ([]*T, error) {
	objects := slices.Collect(maps.Values(own))
	if base == nil {
		return objects, nil
	}
	underlying, err := read(base, ctx)
	for _, object := range underlying {
		if own[nameOf(object)] == nil {
			objects = append(objects, object)
		}
	}
	return objects, err
}
