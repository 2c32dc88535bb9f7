// Package memory is a state.Cluster made of given objects: a cluster described in files, or the
// assumptions of a review laid over the real one.
package memory

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/state"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Objects holds objects by name.
type Objects struct {
	Namespaces        map[string]*corev1.Namespace
	Policies          map[string]*engine.Policy
	ClaimPolicies     map[string]*engine.ClaimPolicy
	AttributesClasses map[string]*storagev1.VolumeAttributesClass
	Volumes           map[string]*corev1.PersistentVolume
	StorageClasses    map[string]*storagev1.StorageClass
	DeviceClasses     map[string]*resourcev1.DeviceClass
	// Quotas and LimitRanges are by namespace first.
	Quotas      map[string]map[string]*corev1.ResourceQuota
	LimitRanges map[string]map[string]*corev1.LimitRange

	configurations map[string]*tenant.CapsuleConfiguration
	nodes          map[string]*corev1.Node
	slices         map[string]*resourcev1.ResourceSlice
	// snapshots are by "namespace/name".
	snapshots map[string]*kinds.Snapshot
	claims    map[scope]map[string]engine.Object
	kinds     map[*kinds.Kind]bool
}

type scope struct {
	kind      *kinds.Kind
	namespace string
}

// Add takes in the objects of the kinds that a review reads, and passes over the rest. A later
// object replaces an earlier one of its name.
func (o *Objects) Add(objects ...engine.Object) {
	for _, object := range objects {
		kind, namespace, name := kinds.Of(object), object.GetNamespace(), object.GetName()
		put(&o.kinds, kind, true)
		if kind.Role == kinds.Claim {
			putIn(&o.claims, scope{kind, namespace}, name, object)
		}
		switch object := object.(type) {
		case *corev1.Namespace:
			// Kubernetes gives every namespace this label.
			named := object.DeepCopy()
			metav1.SetMetaDataLabel(&named.ObjectMeta, corev1.LabelMetadataName, name)
			put(&o.Namespaces, name, named)
		case *tenant.Tenant:
			put(&o.Policies, name, engine.NewPolicy(object))
		case *tenant.ClaimPolicy:
			put(&o.ClaimPolicies, name, engine.NewClaimPolicy(object))
		case *storagev1.VolumeAttributesClass:
			put(&o.AttributesClasses, name, object)
		case *corev1.PersistentVolume:
			put(&o.Volumes, name, object)
		case *corev1.ResourceQuota:
			putIn(&o.Quotas, namespace, name, object)
		case *corev1.LimitRange:
			putIn(&o.LimitRanges, namespace, name, object)
		case *corev1.Node:
			put(&o.nodes, name, object)
		case *resourcev1.ResourceSlice:
			put(&o.slices, name, object)
		case *kinds.Snapshot:
			put(&o.snapshots, namespace+"/"+name, object)
		case *storagev1.StorageClass:
			put(&o.StorageClasses, name, object)
		case *resourcev1.DeviceClass:
			put(&o.DeviceClasses, name, object)
		case *tenant.CapsuleConfiguration:
			put(&o.configurations, name, object)
		}
	}
}

func put[Key comparable, Value any](values *map[Key]Value, key Key, value Value) {
	if *values == nil {
		*values = map[Key]Value{}
	}
	(*values)[key] = value
}

func putIn[Key comparable, Value any](groups *map[Key]map[string]Value, key Key, name string, value Value) {
	group := (*groups)[key]
	put(&group, name, value)
	put(groups, key, group)
}

// Over returns a cluster in which the objects hide those of base. With a nil base, they are all
// that exists.
func (o *Objects) Over(base state.Cluster) state.Cluster {
	return &view{objects: o, base: base, shelves: sync.OnceValue(o.Shelves), devices: sync.OnceValue(o.devices)}
}

type view struct {
	objects  *Objects
	base     state.Cluster
	shelves  func() map[state.Shelf][]*corev1.PersistentVolume
	devices  func() *state.Devices
	policies atomic.Pointer[layeredPolicies]
}

// layeredPolicies are the view's ClaimPolicies over those of its base.
type layeredPolicies struct{ underlying, result *engine.ClaimPolicies }

func (v *view) ClaimPolicies(ctx context.Context) (underlying *engine.ClaimPolicies, err error) {
	if v.base != nil {
		underlying, err = v.base.ClaimPolicies(ctx)
	}
	if err != nil || len(v.objects.ClaimPolicies) == 0 {
		return underlying, err
	}
	last := v.policies.Load()
	if last == nil || last.underlying != underlying {
		last = &layeredPolicies{underlying, underlying.Assuming(v.objects.ClaimPolicies)}
		v.policies.Store(last)
	}
	return last.result, nil
}

func (v *view) AttributesClass(ctx context.Context, name string) (*storagev1.VolumeAttributesClass, error) {
	return get(ctx, name, v.objects.AttributesClasses, v.base, state.Cluster.AttributesClass)
}

func get[T any](ctx context.Context, name string, own map[string]*T, base state.Cluster, read func(state.Cluster, context.Context, string) (*T, error)) (*T, error) {
	if object, ok := own[name]; ok || base == nil {
		return object, nil
	}
	return read(base, ctx, name)
}

func (v *view) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	return get(ctx, name, v.objects.Namespaces, v.base, state.Cluster.Namespace)
}

func (v *view) Policy(ctx context.Context, name string) (*engine.Policy, error) {
	return get(ctx, name, v.objects.Policies, v.base, state.Cluster.Policy)
}

func (v *view) Volume(ctx context.Context, name string) (*corev1.PersistentVolume, error) {
	if written := v.objects.Volumes[name]; written != nil {
		return withDefaults(*written), nil
	}
	return get(ctx, name, v.objects.Volumes, v.base, state.Cluster.Volume)
}

func (v *view) NamedVolumes(ctx context.Context, names []string) (_ map[string]*corev1.PersistentVolume, err error) {
	volumes := make(map[string]*corev1.PersistentVolume, len(names))
	for _, name := range names {
		if volumes[name], err = v.Volume(ctx, name); err != nil {
			return nil, err
		}
	}
	return volumes, nil
}

// withDefaults adds what Kubernetes fills in and a condition can see. Add must not, since a default
// would override the cluster's value when the volume is laid over it.
func withDefaults(volume corev1.PersistentVolume) *corev1.PersistentVolume {
	volume.APIVersion, volume.Kind = "v1", "PersistentVolume"
	volume.Spec.PersistentVolumeReclaimPolicy = cmp.Or(volume.Spec.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
	volume.Spec.VolumeMode = cmp.Or(volume.Spec.VolumeMode, new(corev1.PersistentVolumeFilesystem))
	if volume.Status.Phase == "" || volume.Status.Phase == corev1.VolumePending {
		volume.Status.Phase = corev1.VolumeAvailable
	}
	return &volume
}

func (v *view) StorageClass(ctx context.Context, name string) (*storagev1.StorageClass, error) {
	return get(ctx, name, v.objects.StorageClasses, v.base, state.Cluster.StorageClass)
}

func (v *view) VolumeClaim(ctx context.Context, namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	if claim, ok := v.objects.claims[scope{kinds.PersistentVolumeClaim, namespace}][name].(*corev1.PersistentVolumeClaim); ok || v.base == nil {
		return claim, nil
	}
	return v.base.VolumeClaim(ctx, namespace, name)
}

func (v *view) DeviceClasses(ctx context.Context, names []string) (map[string]*resourcev1.DeviceClass, error) {
	classes := map[string]*resourcev1.DeviceClass{}
	var others []string
	for _, name := range names {
		if class := v.objects.DeviceClasses[name]; class != nil {
			classes[name] = class
		} else {
			others = append(others, name)
		}
	}
	if v.base == nil || len(others) == 0 {
		return classes, nil
	}
	underlying, err := v.base.DeviceClasses(ctx, others)
	maps.Copy(classes, underlying)
	return classes, err
}

func (v *view) Configuration(ctx context.Context, name string) (*tenant.CapsuleConfiguration, error) {
	return get(ctx, name, v.objects.configurations, v.base, state.Cluster.Configuration)
}

func (v *view) StorageClasses(ctx context.Context) ([]*storagev1.StorageClass, error) {
	return list(v.objects.StorageClasses, v.base, func() ([]*storagev1.StorageClass, error) { return v.base.StorageClasses(ctx) }, (*storagev1.StorageClass).GetName)
}

func (v *view) Policies(ctx context.Context) ([]*engine.Policy, error) {
	return list(v.objects.Policies, v.base, func() ([]*engine.Policy, error) { return v.base.Policies(ctx) }, func(p *engine.Policy) string { return p.Tenant.Name })
}

func list[T any](own map[string]*T, base state.Cluster, readBase func() ([]*T, error), nameOf func(*T) string) ([]*T, error) {
	objects := slices.Collect(maps.Values(own))
	if base == nil {
		return objects, nil
	}
	underlying, err := readBase()
	for _, object := range underlying {
		if own[nameOf(object)] == nil {
			objects = append(objects, object)
		}
	}
	return objects, err
}
