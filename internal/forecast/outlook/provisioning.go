package outlook

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	binder "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/claimcheck/claimcheck/internal/kinds"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// newVolume is for a claim that no existing volume serves. class may be nil.
func (s *Stock) newVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, coming *reviewv1.DataSource) (Outlook, error) {
	switch name := binder.GetPersistentVolumeClaimClass(claim); {
	case name == "":
		return s.ifKnown(stuck(reviewv1.OutlookNoStorageClass, "it has no StorageClass, and no free volume without a class fits it; set spec.storageClassName"),
			kinds.StorageClass, kinds.PersistentVolume), nil
	case class == nil:
		return s.ifKnown(stuck(reviewv1.OutlookClassNotFound, "StorageClass %.253q does not exist; name another, or have it created", name), kinds.StorageClass), nil
	case claim.Spec.Selector != nil:
		return s.ifKnown(stuck(reviewv1.OutlookNoVolumeSelected,
			"no free volume that fits it meets its selector {%.500s}, and provisioners refuse a claim with a selector; remove spec.selector, or name a volume in spec.volumeName",
			metav1.FormatLabelSelector(claim.Spec.Selector)), kinds.PersistentVolume), nil
	case class.Provisioner == binder.NotSupportedProvisioner:
		return s.ifKnown(stuck(reviewv1.OutlookNoVolumeLeft,
			"StorageClass %q makes no volumes, and none of its free ones that this claim may have fits it; ask for less, or have a volume added", name), kinds.PersistentVolume), nil
	}
	if obstacle, err := s.dataSourceObstacle(ctx, claim, coming); obstacle != nil || err != nil {
		return obstacle, err
	}
	if metav1.HasAnnotation(claim.ObjectMeta, binder.AnnStorageProvisioner) && claim.UID != "" {
		return ready(reviewv1.OutlookProvisioned, "%s has been asked for a new volume; if that takes long, see the claim's events, and whether that provisioner runs", class.Provisioner), nil
	}
	return ready(reviewv1.OutlookProvisioned, "%s is asked for a new volume%s", class.Provisioner, onceUsed(class)), nil
}

// DataSourceDropped is for a claim whose dataSource kube-apiserver removes in silence.
func DataSourceDropped() Outlook {
	return ready(reviewv1.OutlookDataSourceIgnored, "Kubernetes drops its spec.dataSource, so nothing is copied; "+
		"a VolumeSnapshot needs the apiGroup snapshot.storage.k8s.io, and any kind but that and a claim belongs in spec.dataSourceRef")
}

// dataSource is what a provisioner needs to know of a claim or snapshot to copy.
type dataSource struct {
	ready bool
	size  *resource.Quantity
}

func (s *Stock) dataSourceObstacle(ctx context.Context, claim *corev1.PersistentVolumeClaim, coming *reviewv1.DataSource) (Outlook, error) {
	ref := claim.Spec.DataSourceRef
	if ref == nil {
		return nil, nil
	}
	kind := kinds.Named(ref.Kind)
	isCopyable := (kind == kinds.PersistentVolumeClaim || kind == kinds.VolumeSnapshot) && kind.Best().Group == ptr.Deref(ref.APIGroup, "")
	if namespace := ptr.Deref(ref.Namespace, ""); !isCopyable || namespace != "" && namespace != claim.Namespace {
		return unknown(reviewv1.OutlookForeignDataSource, "its data source is a populator's, or in another namespace, so only that controller can tell"), nil
	}
	source, err := s.readDataSource(ctx, kind, claim, coming)
	switch size := claim.Spec.Resources.Requests.Storage(); {
	case err != nil:
		return nil, err
	case source == nil:
		return s.ifKnown(stuck(reviewv1.OutlookDataSourceNotFound, "its data source, the %s %.253q, does not exist in this namespace; create it, or correct the name", kind.Name, ref.Name), kind), nil
	case !size.IsZero() && source.size.Cmp(*size) > 0:
		return stuck(reviewv1.OutlookDataSourceTooLarge, "its data source, the %s %q, has %s; request at least as much", kind.Name, ref.Name, source.size), nil
	case !source.ready:
		return waiting(reviewv1.OutlookDataSourceNotReady, "its data source, the %s %q, is not ready to be copied yet; if that lasts, look at its status", kind.Name, ref.Name), nil
	}
	return nil, nil
}

func (s *Stock) readDataSource(ctx context.Context, kind *kinds.Kind, claim *corev1.PersistentVolumeClaim, coming *reviewv1.DataSource) (*dataSource, error) {
	namespace, name := claim.Namespace, claim.Spec.DataSourceRef.Name
	if earlier := s.earlierClaims[name]; earlier != nil && kind == kinds.PersistentVolumeClaim {
		return earlier, nil
	}
	if coming != nil {
		return &dataSource{true, new(coming.Size)}, nil
	}
	if kind == kinds.VolumeSnapshot {
		snapshot, err := s.cluster.Snapshot(ctx, namespace, name)
		if snapshot == nil {
			return nil, err
		}
		return &dataSource{snapshot.Status.ReadyToUse, new(snapshot.Status.RestoreSize)}, nil
	}
	origin, err := s.cluster.VolumeClaim(ctx, namespace, name)
	if origin == nil {
		return nil, err
	}
	return &dataSource{origin.Status.Phase == corev1.ClaimBound, origin.Spec.Resources.Requests.Storage()}, nil
}
