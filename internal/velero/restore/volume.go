package restore

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/velero/backup"
)

// The ways in which a claim gets its volume back.
const (
	methodUnbound        = "unbound"
	methodReprovisioned  = "re-provisioned"
	methodRetained       = "retained volume"
	methodExisting       = "existing volume"
	methodNativeSnapshot = "native snapshot"
	methodFileSystem     = "file-system backup"
	methodCSISnapshot    = "CSI snapshot"
	methodDataMover      = "data mover"
)

// settleVolume does to spec.volumeName what Velero does after all plugins. It returns the method,
// and the volume if the restore creates one before the claim.
func (p *Predictor) settleVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim, item Item) (string, *corev1.PersistentVolume, error) {
	spec := &claim.Spec
	clearing := func(method string) (string, *corev1.PersistentVolume, error) {
		spec.VolumeName = ""
		return method, nil, nil
	}
	switch {
	case spec.VolumeName == "" && spec.Selector != nil && spec.Selector.MatchLabels[dataMoverLabel] != "":
		return methodDataMover, nil, nil
	case spec.VolumeName == "" && item.BackupMethod != backup.CSISnapshot:
		return methodUnbound, nil, nil
	case spec.VolumeName != "" && (item.Volume == nil || !p.RestoresVolumes()):
		return methodExisting, nil, nil
	case item.BackupMethod == backup.CSISnapshot && p.WithoutSnapshots:
		return clearing(methodReprovisioned)
	case item.BackupMethod == backup.CSISnapshot:
		return clearing(methodCSISnapshot)
	case item.BackupMethod == backup.PodVolumeBackup:
		return clearing(methodFileSystem)
	case item.BackupMethod != backup.NativeSnapshot && item.Volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete:
		return clearing(methodReprovisioned)
	}

	live, err := p.Cluster.Get(ctx, kinds.PersistentVolume, "", spec.VolumeName)
	if err != nil {
		return "", nil, err
	}
	volume, method := submitted(&p.Options, item.Volume), methodRetained
	volume.Status = corev1.PersistentVolumeStatus{}
	ref, mapped := volume.Spec.ClaimRef, false
	if ref != nil {
		_, mapped = p.NamespaceMapping[ref.Namespace]
		ref.Namespace, ref.UID, ref.ResourceVersion = p.Target(ref.Namespace), "", ""
	}
	if item.BackupMethod == backup.NativeSnapshot {
		method = methodNativeSnapshot
	}
	switch {
	case live == nil:
	case method == methodNativeSnapshot && mapped:
		// The old name stands for the UUID, so that each clone has a name of its own.
		volume.Name = "velero-clone-" + volume.Name
		spec.VolumeName = volume.Name
	default:
		return methodExisting, nil, nil
	}
	return method, volume, nil
}
