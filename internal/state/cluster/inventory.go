package cluster

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/state"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// inventory is the part of a State that only reviews read. Admission waits for none of it.
type inventory struct {
	quotas      byNamespace[corev1.ResourceQuota]
	limitRanges byNamespace[corev1.LimitRange]
	shelves     *index[state.Shelf, *corev1.PersistentVolume]
	devices     *deviceCache
}

func newInventory(s *State) inventory {
	return inventory{
		quotas:      newByNamespace(addOnDemand(s, kinds.ResourceQuota, keepQuota)),
		limitRanges: newByNamespace(addOnDemand(s, kinds.LimitRange, keepLimitRange)),
		shelves: newIndex(s.volumes, func(sketch *VolumeSketch) (state.Shelf, *corev1.PersistentVolume, bool) {
			volume := sketch.Volume()
			shelf, shelved := state.ShelfOf(volume)
			return shelf, volume, shelved
		}, state.SmallestFirst),
		devices: newDeviceCache(s),
	}
}

// Knows implements state.Cluster.
func (s *State) Knows(*kinds.Kind) bool { return true }

// Quotas implements state.Cluster.
func (s *State) Quotas(ctx context.Context, namespace string) ([]*corev1.ResourceQuota, error) {
	return s.quotas.read(ctx, namespace)
}

// LimitRanges implements state.Cluster.
func (s *State) LimitRanges(ctx context.Context, namespace string) ([]*corev1.LimitRange, error) {
	return s.limitRanges.read(ctx, namespace)
}

// Claims always asks kube-apiserver.
func (s *State) Claims(ctx context.Context, kind *kinds.Kind, namespace string) ([]engine.Object, error) {
	return listLive(ctx, s.sourceOf(kind), namespace)
}

// Snapshot always asks kube-apiserver.
func (s *State) Snapshot(ctx context.Context, namespace, name string) (*kinds.Snapshot, error) {
	return readLive[kinds.Snapshot](ctx, s, kinds.VolumeSnapshot, namespace, name)
}

// Shelved reads reserved volumes from kube-apiserver, since only their sketches are cached.
func (s *State) Shelved(ctx context.Context, shelf state.Shelf) ([]*corev1.PersistentVolume, error) {
	if err := s.volumes.await(ctx); err != nil {
		return nil, err
	}
	if shelf.ReservedFor == "" {
		return s.shelves.get(shelf), nil
	}
	var volumes []*corev1.PersistentVolume
	for _, sketched := range s.shelves.get(shelf) {
		volume, err := s.Volume(ctx, sketched.Name)
		if err != nil {
			return nil, err
		}
		if volume != nil {
			volumes = append(volumes, volume)
		}
	}
	return volumes, nil
}

func nameOnly(object metav1.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName()}
}

func keepQuota(object engine.Object, _ *corev1.ResourceQuota) *corev1.ResourceQuota {
	quota := object.(*corev1.ResourceQuota)
	kept := &corev1.ResourceQuota{ObjectMeta: nameOnly(quota), Spec: quota.Spec, Status: corev1.ResourceQuotaStatus{Used: quota.Status.Used}}
	if last, applied := quota.Annotations[corev1.LastAppliedConfigAnnotation]; applied {
		kept.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: last}
	}
	return kept
}

func keepLimitRange(object engine.Object, _ *corev1.LimitRange) *corev1.LimitRange {
	kept := &corev1.LimitRange{ObjectMeta: nameOnly(object)}
	for _, limit := range object.(*corev1.LimitRange).Spec.Limits {
		if limit.Type == corev1.LimitTypePersistentVolumeClaim {
			kept.Spec.Limits = append(kept.Spec.Limits, limit)
		}
	}
	if len(kept.Spec.Limits) == 0 {
		return nil
	}
	return kept
}

// byNamespace is a mirror whose objects are read a namespace at a time.
type byNamespace[T any] struct {
	mirror *Mirror[T]
	index  *index[string, *T]
}

func newByNamespace[T any, P interface {
	*T
	metav1.Object
}](mirror *Mirror[T]) byNamespace[T] {
	return byNamespace[T]{mirror, newIndex(mirror,
		func(item *T) (string, *T, bool) { return P(item).GetNamespace(), item, true },
		func(a, b *T) int { return strings.Compare(P(a).GetName(), P(b).GetName()) },
	)}
}

// read asks kube-apiserver while the cache is stale or still filling.
func (b byNamespace[T]) read(ctx context.Context, namespace string) ([]*T, error) {
	if b.mirror.isWantedAndFresh() {
		return b.index.get(namespace), nil
	}
	return b.mirror.readAllLive(ctx, namespace)
}
