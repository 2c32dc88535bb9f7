// Package state says what is read of a cluster. Its folders hold the two kinds of cluster: a real
// one, and one made of given objects.
package state

import (
	"cmp"
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	binder "k8s.io/component-helpers/storage/volume"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Cluster adds to the engine's State what Kubernetes' own admission, its binder and its scheduler
// read. Only reviews use that part. Callers must not change what it returns.
type Cluster interface {
	engine.State

	// Knows is false for a kind of which a cluster that is described in files has no object: the
	// files may have left the kind out.
	Knows(*kinds.Kind) bool
	// NamedVolumes is Volume for many names at once. The result has every name, with nil for a missing volume.
	NamedVolumes(ctx context.Context, names []string) (map[string]*corev1.PersistentVolume, error)
	Quotas(ctx context.Context, namespace string) ([]*corev1.ResourceQuota, error)
	LimitRanges(ctx context.Context, namespace string) ([]*corev1.LimitRange, error)
	// Claims returns the stored claims of one kind.
	Claims(ctx context.Context, kind *kinds.Kind, namespace string) ([]engine.Object, error)
	// Shelved returns the volumes on the shelf, in the order of SmallestFirst.
	Shelved(context.Context, Shelf) ([]*corev1.PersistentVolume, error)
	// FreeVolumes returns those without a claimRef whose tenant label has the value. For "" they are those without one too.
	FreeVolumes(ctx context.Context, owner string) ([]*corev1.PersistentVolume, error)
	AllDeviceClasses(context.Context) ([]*resourcev1.DeviceClass, error)
	// Snapshot returns nil if there is no such VolumeSnapshot.
	Snapshot(ctx context.Context, namespace, name string) (*kinds.Snapshot, error)
	Devices(context.Context) (*Devices, error)
}

// Shelf is a group of volumes that are not Bound, so that a claim need look only at the few that it could get.
type Shelf struct {
	// ReservedFor is "namespace/name" for volumes with a claimRef. The other fields are then empty.
	ReservedFor string
	Class       string
	// Owner is the value of the tenant label.
	Owner string
}

// ShelfOf returns false for a Bound volume.
func ShelfOf(volume *corev1.PersistentVolume) (Shelf, bool) {
	if ref := engine.WithoutHold(volume).Spec.ClaimRef; ref != nil {
		return Shelf{ReservedFor: ref.Namespace + "/" + ref.Name}, volume.Status.Phase != corev1.VolumeBound
	}
	return Shelf{Class: binder.GetPersistentVolumeClass(volume), Owner: volume.Labels[tenant.Label]}, true
}

// SizeOf returns a volume's capacity.
func SizeOf(volume *corev1.PersistentVolume) *resource.Quantity {
	return volume.Spec.Capacity.Storage()
}

// SmallestFirst is the order in which the binder prefers volumes.
func SmallestFirst(a, b *corev1.PersistentVolume) int {
	return cmp.Or(SizeOf(a).Cmp(*SizeOf(b)), strings.Compare(a.Name, b.Name))
}
