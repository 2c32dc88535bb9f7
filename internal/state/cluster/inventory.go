package cluster

import (
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/state"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// inventory is the part of a State that only reviews read. Admission waits for none of it.
type inventory struct {
	quotas      byNamespace[packedQuota]
	limitRanges byNamespace[corev1.LimitRange]
	freeVolumes *index[state.Shelf, *corev1.PersistentVolume]
	// reservedVolumes has the names of volumes, by the ReservedFor of their shelf.
	reservedVolumes *index[string, string]
	devices         *deviceCache
}

func newInventory(s *State) inventory {
	return inventory{
		quotas:          newByNamespace(addOnDemand(s, kinds.ResourceQuota, packQuota)),
		limitRanges:     newByNamespace(addOnDemand(s, kinds.LimitRange, keepLimitRange)),
		freeVolumes:     newIndex(s.volumes, placeFree, state.SmallestFirst),
		reservedVolumes: newIndex(s.volumes, placeReserved, strings.Compare),
		devices:         newDeviceCache(s),
	}
}

func placeFree(sketch *VolumeSketch) (state.Shelf, *corev1.PersistentVolume, bool) {
	if sketch.Free == nil {
		return state.Shelf{}, nil, false
	}
	shelf, shelved := state.ShelfOf(sketch.Free)
	return shelf, sketch.Free, shelved
}

func placeReserved(sketch *VolumeSketch) (claim, volume string, reserved bool) {
	shelf, shelved := state.ShelfOf(sketch.Volume())
	return shelf.ReservedFor, sketch.Name, shelved && shelf.ReservedFor != ""
}

// Knows implements state.Cluster.
func (s *State) Knows(*kinds.Kind) bool { return true }

// Quotas implements state.Cluster.
func (s *State) Quotas(ctx context.Context, namespace string) ([]*corev1.ResourceQuota, error) {
	packed, err := s.quotas.read(ctx, namespace)
	quotas := make([]*corev1.ResourceQuota, len(packed))
	for i := range packed {
		quotas[i] = &corev1.ResourceQuota{}
		err = errors.Join(err, quotas[i].Unmarshal(packed[i].encoded))
	}
	return quotas, err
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
		return s.freeVolumes.get(shelf), nil
	}
	var volumes []*corev1.PersistentVolume
	for _, name := range s.reservedVolumes.get(shelf.ReservedFor) {
		volume, err := s.Volume(ctx, name)
		if err != nil {
			return nil, err
		}
		if volume != nil {
			volumes = append(volumes, volume)
		}
	}
	return volumes, nil
}

// FreeVolumes implements state.Cluster.
func (s *State) FreeVolumes(ctx context.Context, owner string) (volumes []*corev1.PersistentVolume, _ error) {
	if err := s.volumes.await(ctx); err != nil {
		return nil, err
	}
	for _, shelf := range s.freeVolumes.keys() {
		if shelf.Owner == owner {
			volumes = append(volumes, s.freeVolumes.get(shelf)...)
		}
	}
	return volumes, nil
}

// AllDeviceClasses implements state.Cluster.
func (s *State) AllDeviceClasses(ctx context.Context) ([]*resourcev1.DeviceClass, error) {
	return s.deviceClasses.readAll(ctx)
}
