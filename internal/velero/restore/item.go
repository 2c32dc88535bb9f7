package restore

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	binder "k8s.io/component-helpers/storage/volume"

	"github.com/claimcheck/claimcheck/internal/velero/backup"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Item is a claim or template as a plugin sees it: after Velero's own actions, in its source namespace.
type Item struct {
	Object engine.Object
	// Volume is the backed-up volume that the claim names, if the backup has it.
	Volume *corev1.PersistentVolume
	// BackupMethod is that volume's, as in backup.VolumeInfo.
	BackupMethod string
}

// prepare does to a backed-up claim what Velero's own actions do before any plugin runs.
func (o *Options) prepare(stored *corev1.PersistentVolumeClaim, info backup.VolumeInfo, classMapping map[string]string) *corev1.PersistentVolumeClaim {
	claim := stored.DeepCopy()
	for _, annotation := range []string{
		binder.AnnBindCompleted, binder.AnnBoundByController, binder.AnnSelectedNode, binder.AnnStorageProvisioner, binder.AnnBetaStorageProvisioner,
		backup.SnapshotAnnotation, backup.DataUploadAnnotation,
	} {
		delete(claim.Annotations, annotation)
	}
	mapClass(claim, classMapping)
	if info.BackupMethod != backup.CSISnapshot {
		return claim
	}
	claim.Spec.VolumeName = ""
	switch {
	case o.WithoutSnapshots:
		claim.Spec.DataSource, claim.Spec.DataSourceRef = nil, nil
	case info.SnapshotDataMoved:
		selector := cmp.Or(claim.Spec.Selector, &metav1.LabelSelector{})
		selector.MatchLabels = labels.Merge(selector.MatchLabels, labels.Set{dataMoverLabel: labelValue(o.Target(claim.Namespace) + "." + claim.Name + ".xxxxx")})
		claim.Spec.Selector = selector
	default:
		claim.Spec.DataSourceRef = nil
		claim.Spec.DataSource = &corev1.TypedLocalObjectReference{APIGroup: new("snapshot.storage.k8s.io"), Kind: "VolumeSnapshot", Name: strings.Repeat("0", 64)}
	}
	return claim
}

// submitted returns a copy with the metadata that Velero creates an object with.
func submitted[T engine.Object](o *Options, stored T) T {
	object := stored.DeepCopyObject().(T)
	if namespace := object.GetNamespace(); namespace != "" {
		object.SetNamespace(o.Target(namespace))
	}
	object.SetGenerateName("")
	object.SetUID("")
	object.SetOwnerReferences(nil)
	object.SetDeletionTimestamp(nil)
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{"velero.io/backup-name": labelValue(o.BackupName), "velero.io/restore-name": labelValue(o.Name)}))
	return object
}

// labelValue shortens a text as Velero does.
func labelValue(text string) string {
	const digits = 6
	if len(text) <= validation.LabelValueMaxLength {
		return text
	}
	return fmt.Sprintf("%s%.*x", text[:validation.LabelValueMaxLength-digits], digits/2, sha256.Sum256([]byte(text)))
}
