package memory

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/state"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// This file has the part of state.Cluster that only reviews read.

func (v *view) Knows(kind *kinds.Kind) bool {
	return v.objects.kinds[kind] || v.base != nil && v.base.Knows(kind)
}

func (v *view) Quotas(ctx context.Context, namespace string) ([]*corev1.ResourceQuota, error) {
	return list(v.objects.Quotas[namespace], v.base, func() ([]*corev1.ResourceQuota, error) { return v.base.Quotas(ctx, namespace) }, (*corev1.ResourceQuota).GetName)
}

func (v *view) LimitRanges(ctx context.Context, namespace string) ([]*corev1.LimitRange, error) {
	return list(v.objects.LimitRanges[namespace], v.base, func() ([]*corev1.LimitRange, error) { return v.base.LimitRanges(ctx, namespace) }, (*corev1.LimitRange).GetName)
}

// Claims are those of the lowest layer, since no review can assume one. The same goes for snapshots and devices.
func (v *view) Claims(ctx context.Context, kind *kinds.Kind, namespace string) ([]engine.Object, error) {
	if v.base != nil {
		return v.base.Claims(ctx, kind, namespace)
	}
	return slices.Collect(maps.Values(v.objects.claims[scope{kind, namespace}])), nil
}

func (v *view) Snapshot(ctx context.Context, namespace, name string) (*kinds.Snapshot, error) {
	if v.base != nil {
		return v.base.Snapshot(ctx, namespace, name)
	}
	return v.objects.snapshots[namespace+"/"+name], nil
}

func (v *view) Devices(ctx context.Context) (*state.Devices, error) {
	if v.base != nil {
		return v.base.Devices(ctx)
	}
	return v.devices(), nil
}

func (v *view) Shelved(ctx context.Context, shelf state.Shelf) ([]*corev1.PersistentVolume, error) {
	own := v.shelves()[shelf]
	if v.base == nil {
		return own, nil
	}
	underlying, err := v.base.Shelved(ctx, shelf)
	if len(v.objects.Volumes) == 0 {
		return underlying, err
	}
	merged := slices.DeleteFunc(slices.Clone(underlying), func(volume *corev1.PersistentVolume) bool { return v.objects.Volumes[volume.Name] != nil })
	merged = append(merged, own...)
	slices.SortFunc(merged, state.SmallestFirst)
	return merged, err
}

func (v *view) FreeVolumes(ctx context.Context, owner string) (volumes []*corev1.PersistentVolume, err error) {
	if v.base != nil {
		volumes, err = v.base.FreeVolumes(ctx, owner)
		volumes = slices.DeleteFunc(volumes, func(volume *corev1.PersistentVolume) bool { return v.objects.Volumes[volume.Name] != nil })
	}
	for shelf, own := range v.shelves() {
		if shelf.ReservedFor == "" && shelf.Owner == owner {
			volumes = append(volumes, own...)
		}
	}
	return volumes, err
}

func (v *view) AllDeviceClasses(ctx context.Context) ([]*resourcev1.DeviceClass, error) {
	return list(v.objects.DeviceClasses, v.base, func() ([]*resourcev1.DeviceClass, error) { return v.base.AllDeviceClasses(ctx) }, (*resourcev1.DeviceClass).GetName)
}

// Shelves groups the volumes that are not Bound.
func (o *Objects) Shelves() map[state.Shelf][]*corev1.PersistentVolume {
	shelves := map[state.Shelf][]*corev1.PersistentVolume{}
	for _, volume := range o.Volumes {
		if shelf, shelved := state.ShelfOf(volume); shelved {
			shelves[shelf] = append(shelves[shelf], withDefaults(*volume))
		}
	}
	for _, volumes := range shelves {
		slices.SortFunc(volumes, state.SmallestFirst)
	}
	return shelves
}
