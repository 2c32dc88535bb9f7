package restore

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/internal/kinds"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// dataMoverLabel is the selector by which the data mover reserves the volume that it will make.
const dataMoverLabel = "velero.io/dynamic-pv-restore"

// outlookNoConsumer is a restore's own reason, and never a review's.
const outlookNoConsumer reviewv1.OutlookReason = "NoConsumer"

// temporaryClaim is the one in Velero's namespace that the data is copied into.
func (p *Predictor) temporaryClaim(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		TypeMeta:   claim.TypeMeta,
		ObjectMeta: metav1.ObjectMeta{Namespace: p.VeleroNamespace, Name: engine.GeneratedName(p.Name + "-"), Labels: claim.Labels},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: claim.Spec.StorageClassName, AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode, Resources: claim.Spec.Resources,
		},
	}
}

// addTemporaryClaim lets the claim share the fate of the temporary one.
func (p *Predictor) addTemporaryClaim(ctx context.Context, planned *plan) error {
	answer := planned.temporary.Answer
	switch {
	case planned.temporary.Err != nil:
		return planned.temporary.Err
	case answer.Reason == reviewv1.ReasonNamespaceNotFound:
		planned.note("the data mover's temporary claim was not judged, since Velero's namespace %q was not found", p.VeleroNamespace)
	case !answer.Allowed:
		planned.Decision, planned.OfTemporaryClaim = answer.Decision, true
		planned.note("that is said of the data mover's temporary claim in namespace %q; all those of one restore can exist at once", p.VeleroNamespace)
		return nil
	}
	planned.Outlook = answer.Outlook
	name, _ := engine.StorageClassOf(planned.creation.Answer.Admitted.(*corev1.PersistentVolumeClaim))
	class := p.created.StorageClasses[name]
	if class == nil {
		stored, err := p.Cluster.Get(ctx, kinds.StorageClass, "", name)
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
		class, _ = stored.(*storagev1.StorageClass)
	}
	if forecast.BindsLate(class) && p.IsUsed != nil && !p.IsUsed(planned.item.Object) {
		planned.Outlook = &reviewv1.Outlook{State: reviewv1.Stuck, Reason: outlookNoConsumer, Message: fmt.Sprintf(
			"StorageClass %q binds only once a Pod uses the claim, and the restore brings no such Pod, so the data mover waits until it times out; "+
				"restore or start one, map the class to one that binds at once, or set ignoreDelayBinding for the node agent", name)}
	}
	return nil
}

// temporaryVolume is the data mover's volume at the hand-off: unlabelled, and still naming the
// temporary claim, which has been deleted.
func (p *Predictor) temporaryVolume(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	class, _ := engine.StorageClassOf(claim)
	return &corev1.PersistentVolume{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: kinds.PersistentVolume.Name},
		ObjectMeta: metav1.ObjectMeta{Name: engine.GeneratedName("pvc-")},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName: class, Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode,
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimRetain,
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: kinds.PersistentVolumeClaim.Name, Namespace: p.VeleroNamespace, Name: engine.GeneratedName(p.Name + "-"), UID: engine.Drawn,
			},
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeReleased},
	}
}
