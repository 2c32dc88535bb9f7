package outlook

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	binder "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/claimcheck/claimcheck/internal/state"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// misfit says why the binder will not give a free volume to the claim that names it, or returns nil.
func misfit(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) Outlook {
	differs := func(field string, has any) Outlook {
		return stuck(reviewv1.OutlookVolumeMismatch, "PersistentVolume %q has the %s %q, and the claim has not; set spec.%[2]s to match, or name another volume", volume.Name, field, has)
	}
	attributes, wanted := ptr.Deref(volume.Spec.VolumeAttributesClassName, ""), ptr.Deref(claim.Spec.VolumeAttributesClassName, "")
	switch size, class := claim.Spec.Resources.Requests.Storage(), binder.GetPersistentVolumeClass(volume); {
	case volume.DeletionTimestamp != nil:
		return stuck(reviewv1.OutlookVolumeMissing, "PersistentVolume %q is being deleted; name another volume", volume.Name)
	case state.SizeOf(volume).Cmp(*size) < 0:
		return stuck(reviewv1.OutlookVolumeTooSmall, "PersistentVolume %q holds %s, and the claim requests %s; request no more than that, or name another volume", volume.Name, state.SizeOf(volume), size)
	case class != binder.GetPersistentVolumeClaimClass(claim):
		return differs("storageClassName", class)
	case attributes != wanted:
		return differs("volumeAttributesClassName", attributes)
	case binder.CheckVolumeModeMismatches(&claim.Spec, &volume.Spec):
		return differs("volumeMode", ptr.Deref(volume.Spec.VolumeMode, corev1.PersistentVolumeFilesystem))
	case !binder.CheckAccessModes(claim, volume):
		return stuck(reviewv1.OutlookVolumeMismatch, "PersistentVolume %q offers only the access modes %s; ask for no other in spec.accessModes, or name another volume", volume.Name, volume.Spec.AccessModes)
	}
	return nil
}

// wasBound is true for a claim that has been copied from a Bound one.
func wasBound(claim *corev1.PersistentVolumeClaim) bool {
	return metav1.HasAnnotation(claim.ObjectMeta, binder.AnnBindCompleted)
}

func lostAtOnce() Outlook {
	return stuck(reviewv1.OutlookVolumeMissing, "Kubernetes takes it for a claim that has lost its volume; remove the annotation %s from the manifest", binder.AnnBindCompleted)
}

// claimedByAnother never says by whom.
func claimedByAnother(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) Outlook {
	switch phase := volume.Status.Phase; {
	case phase == corev1.VolumeReleased && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete:
		return stuck(reviewv1.OutlookVolumeReleased, "PersistentVolume %q is Released, and its reclaim policy has it deleted; name another volume", volume.Name)
	case phase == corev1.VolumeReleased || phase == corev1.VolumeFailed:
		return stuck(reviewv1.OutlookVolumeReleased, "PersistentVolume %q is %s, and still names its former claim; an administrator can free it for this one: %s",
			volume.Name, phase, reserveCommand(volume, claim))
	case phase == corev1.VolumeBound:
		return stuck(reviewv1.OutlookVolumeInUse, "PersistentVolume %q is Bound to another claim, and a volume serves only one; name another volume, or use that claim", volume.Name)
	default:
		return stuck(reviewv1.OutlookVolumeReserved, "PersistentVolume %q is reserved for another claim; an administrator can free it for this one: %s", volume.Name, reserveCommand(volume, claim))
	}
}

// reserveCommand moves the claimRef in one write. Removing it would let any waiting claim take the volume.
func reserveCommand(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) string {
	// What no real object is named must not reach a shell.
	word := func(name, placeholder string) string {
		if len(content.IsDNS1123Subdomain(name)) > 0 {
			return placeholder
		}
		return name
	}
	return fmt.Sprintf(`kubectl patch pv %s -p '{"spec":{"claimRef":{"namespace":"%s","name":"%s","uid":null,"resourceVersion":null}}}'`,
		word(volume.Name, "VOLUME"), word(claim.Namespace, "NAMESPACE"), word(claim.Name, "CLAIM"))
}
