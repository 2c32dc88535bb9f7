package state

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// oneReview reads each object that many claims share once, so that all claims of a review, and all parts of an answer, see
// the same. It is not safe for concurrent use, and must not outlive the review.
type oneReview struct {
	Cluster
	namespaces        map[string]*corev1.Namespace
	policy            map[string]*engine.Policy
	policies          []*engine.Policy
	claimPolicies     *engine.ClaimPolicies
	attributesClasses map[string]*storagev1.VolumeAttributesClass
	volumes           map[string]*corev1.PersistentVolume
	storageClasses    map[string]*storagev1.StorageClass
	deviceClasses     map[string]*resourcev1.DeviceClass
	allStorageClasses []*storagev1.StorageClass
	configurations    map[string]*tenant.CapsuleConfiguration
	shelves           map[Shelf][]*corev1.PersistentVolume
}

// ForOneReview returns a view of the cluster for one review. It reads the volumes at once, since
// each takes a request to kube-apiserver.
func ForOneReview(ctx context.Context, cluster Cluster, volumes []string) (_ Cluster, err error) {
	r := &oneReview{Cluster: cluster}
	if len(volumes) > 1 {
		r.volumes, err = cluster.NamedVolumes(ctx, volumes)
	}
	return r, err
}

func once[Key comparable, Value any](ctx context.Context, known *map[Key]Value, key Key, read func(context.Context, Key) (Value, error)) (Value, error) {
	if value, ok := (*known)[key]; ok {
		return value, nil
	}
	value, err := read(ctx, key)
	if err != nil {
		return value, err
	}
	if *known == nil {
		*known = map[Key]Value{}
	}
	(*known)[key] = value
	return value, nil
}

func (r *oneReview) Shelved(ctx context.Context, shelf Shelf) ([]*corev1.PersistentVolume, error) {
	return once(ctx, &r.shelves, shelf, r.Cluster.Shelved)
}

func (r *oneReview) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	return once(ctx, &r.namespaces, name, r.Cluster.Namespace)
}

func (r *oneReview) Policy(ctx context.Context, name string) (*engine.Policy, error) {
	return once(ctx, &r.policy, name, r.Cluster.Policy)
}

func (r *oneReview) Volume(ctx context.Context, name string) (*corev1.PersistentVolume, error) {
	return once(ctx, &r.volumes, name, r.Cluster.Volume)
}

func (r *oneReview) StorageClass(ctx context.Context, name string) (*storagev1.StorageClass, error) {
	return once(ctx, &r.storageClasses, name, r.Cluster.StorageClass)
}

func (r *oneReview) StorageClasses(ctx context.Context) (_ []*storagev1.StorageClass, err error) {
	if r.allStorageClasses == nil {
		r.allStorageClasses, err = r.Cluster.StorageClasses(ctx)
	}
	return r.allStorageClasses, err
}

func (r *oneReview) Configuration(ctx context.Context, name string) (*tenant.CapsuleConfiguration, error) {
	return once(ctx, &r.configurations, name, r.Cluster.Configuration)
}

func (r *oneReview) AttributesClass(ctx context.Context, name string) (*storagev1.VolumeAttributesClass, error) {
	return once(ctx, &r.attributesClasses, name, r.Cluster.AttributesClass)
}

func (r *oneReview) ClaimPolicies(ctx context.Context) (*engine.ClaimPolicies, error) {
	if r.claimPolicies == nil {
		read, err := r.Cluster.ClaimPolicies(ctx)
		if err != nil {
			return nil, err
		}
		r.claimPolicies = read
	}
	return r.claimPolicies, nil
}

func (r *oneReview) Policies(ctx context.Context) (_ []*engine.Policy, err error) {
	if r.policies == nil {
		r.policies, err = r.Cluster.Policies(ctx)
	}
	return r.policies, err
}

func (r *oneReview) DeviceClasses(ctx context.Context, names []string) (map[string]*resourcev1.DeviceClass, error) {
	classes := make(map[string]*resourcev1.DeviceClass, len(names))
	var unread []string
	for _, name := range names {
		if class, known := r.deviceClasses[name]; !known {
			unread = append(unread, name)
		} else if class != nil {
			classes[name] = class
		}
	}
	if len(unread) == 0 {
		return classes, nil
	}
	read, err := r.Cluster.DeviceClasses(ctx, unread)
	if err != nil {
		return nil, err
	}
	if r.deviceClasses == nil {
		r.deviceClasses = map[string]*resourcev1.DeviceClass{}
	}
	for _, name := range unread {
		r.deviceClasses[name] = read[name]
	}
	maps.Copy(classes, read)
	return classes, nil
}
