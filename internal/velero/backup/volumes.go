package backup

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/klauspost/compress/gzip"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The values of VolumeInfo.BackupMethod. It is empty for a volume whose data was not saved.
const (
	NativeSnapshot  = "NativeSnapshot"
	CSISnapshot     = "CSISnapshot"
	PodVolumeBackup = "PodVolumeBackup"
)

// The annotations that Velero puts on a claim in a backup, and takes off in a restore.
const (
	DataUploadAnnotation = "velero.io/data-upload-name"
	SnapshotAnnotation   = "velero.io/volume-snapshot-name"
)

const maxListBytes = 256 << 20

// VolumeInfo is how one volume was backed up.
type VolumeInfo struct {
	PVName            string `json:"pvName"`
	BackupMethod      string `json:"backupMethod"`
	SnapshotDataMoved bool   `json:"snapshotDataMoved"`
	PVInfo            struct {
		ReclaimPolicy corev1.PersistentVolumeReclaimPolicy `json:"reclaimPolicy"`
		Labels        map[string]string                    `json:"labels"`
	} `json:"pvInfo"`
}

// Volumes is what the files beside the archive say.
type Volumes struct {
	// ByName is all that a current Velero needs. The other two are its fallback.
	ByName      map[string]*VolumeInfo
	snapshotted map[string]bool
	copied      map[string]bool
}

// Info returns how the claim's volume was backed up, looking where Velero looks, in its order.
func (v *Volumes) Info(claim *corev1.PersistentVolumeClaim) VolumeInfo {
	v = cmp.Or(v, &Volumes{})
	switch name := claim.Spec.VolumeName; {
	case v.ByName[name] != nil:
		return *v.ByName[name]
	case v.snapshotted[name]:
		return VolumeInfo{BackupMethod: NativeSnapshot}
	case v.copied[claim.Namespace+"/"+claim.Name]:
		return VolumeInfo{BackupMethod: PodVolumeBackup}
	case metav1.HasAnnotation(claim.ObjectMeta, DataUploadAnnotation):
		return VolumeInfo{BackupMethod: CSISnapshot, SnapshotDataMoved: true}
	case metav1.HasAnnotation(claim.ObjectMeta, SnapshotAnnotation):
		return VolumeInfo{BackupMethod: CSISnapshot}
	default:
		return VolumeInfo{}
	}
}

// HasCSISnapshots reports whether any volume was saved through CSI. v may be nil.
func (v *Volumes) HasCSISnapshots() bool {
	return v != nil && slices.ContainsFunc(slices.Collect(maps.Values(v.ByName)), func(info *VolumeInfo) bool { return info.BackupMethod == CSISnapshot })
}

// readVolumes returns nil if there is none of the files.
func readVolumes(open opener) (*Volumes, error) {
	infos, hasInfos, infosErr := readList[VolumeInfo](open, volumeInfoFile)
	snapshots, hasSnapshots, snapshotsErr := readList[struct {
		Spec struct{ PersistentVolumeName string }
	}](open, snapshotsFile)
	copies, hasCopies, copiesErr := readList[struct {
		Metadata metav1.ObjectMeta
		Spec     struct{ Pod corev1.ObjectReference }
	}](open, podVolumesFile)
	if err := cmp.Or(infosErr, snapshotsErr, copiesErr); err != nil || !hasInfos && !hasSnapshots && !hasCopies {
		return nil, err
	}
	v := &Volumes{ByName: map[string]*VolumeInfo{}, snapshotted: map[string]bool{}, copied: map[string]bool{}}
	for i := range infos {
		v.ByName[infos[i].PVName] = &infos[i]
	}
	// The backups of a Pod's own volumes have no PersistentVolume.
	delete(v.ByName, "")
	for _, snapshot := range snapshots {
		v.snapshotted[snapshot.Spec.PersistentVolumeName] = true
	}
	for _, copied := range copies {
		v.copied[copied.Spec.Pod.Namespace+"/"+copied.Metadata.Annotations["velero.io/pvc-name"]] = true
	}
	return v, nil
}

func readList[T any](open opener, f file) (list []T, exists bool, _ error) {
	compressed, err := open(f)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	defer compressed.Close()
	text, err := gzip.NewReader(compressed)
	if err == nil {
		err = json.NewDecoder(io.LimitReader(text, maxListBytes)).Decode(&list)
	}
	if err != nil {
		return nil, false, fmt.Errorf("the backup's *%s is truncated, damaged or over %d MiB: %w", f.suffix, maxListBytes>>20, err)
	}
	return list, true, nil
}
