package main

import (
	"context"
	"slices"

	velerov1 "github.com/vmware-tanzu/velero/pkg/apis/velero/v1"
	"github.com/vmware-tanzu/velero/pkg/label"
	"github.com/vmware-tanzu/velero/pkg/plugin/velero"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/velero/restore"
)

func (r *run) judge(ctx context.Context, input *velero.RestoreItemActionExecuteInput, warn func(...any)) (result restore.Judgement) {
	kind := kinds.Named(input.Item.GetObjectKind().GroupVersionKind().Kind)
	if kind == nil || kind.Role != kinds.Claim {
		result.Allowed, result.Err = true, r.warnOfWorkload(ctx, input, warn)
		return result
	}
	item, err := r.itemOf(ctx, kind, input.Item)
	if err != nil {
		return restore.Judgement{Err: err}
	}
	return r.predictor.Judge(ctx, item)
}

// itemOf adds what a plugin is not told: whether Velero will keep, clear or change spec.volumeName.
func (r *run) itemOf(ctx context.Context, kind *kinds.Kind, given runtime.Unstructured) (item restore.Item, _ error) {
	if version := given.GetObjectKind().GroupVersionKind().GroupVersion().String(); !slices.Contains(kind.APIVersions, version) {
		return item, itemErrorf("the API version %q is not known", version)
	}
	item.Object = kind.New()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(given.UnstructuredContent(), item.Object); err != nil {
		return item, itemErrorf("%v", err)
	}
	claim, ok := item.Object.(*corev1.PersistentVolumeClaim)
	if !ok || claim.Spec.VolumeName == "" || !r.predictor.RestoresVolumes() {
		return item, nil
	}
	if restored, err := r.hasRestored(ctx, claim.Spec.VolumeName); restored || err != nil {
		return item, err
	}
	volumes, err := r.volumes()
	if err != nil {
		return item, itemErrorf("reading how the backup's volumes were saved: %v", err)
	}
	info := volumes.Info(claim)
	if info.PVName == "" {
		return item, itemErrorf("the backup does not say how volume %q was saved", claim.Spec.VolumeName)
	}
	item.BackupMethod, item.Volume = info.BackupMethod, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: info.PVName, Labels: info.PVInfo.Labels},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeReclaimPolicy: info.PVInfo.ReclaimPolicy,
			ClaimRef:                      &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name},
		},
	}
	return item, nil
}

// hasRestored reports whether this restore has just made the volume, whose name the claim then keeps.
func (r *run) hasRestored(ctx context.Context, volumeName string) (bool, error) {
	volume, err := r.predictor.Cluster.Get(ctx, kinds.PersistentVolume, "", volumeName)
	if volume == nil {
		return false, err
	}
	return volume.GetLabels()[velerov1.RestoreNameLabel] == label.GetValidName(r.predictor.Name) && !volume.GetCreationTimestamp().Time.Before(r.created), nil
}
