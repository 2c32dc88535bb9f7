package engine

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// VolumeClaims is the Judge of PersistentVolumeClaims. It forbids the classes that a Tenant's list
// or its rules do not allow, and the volumes that are neither the Tenant's own nor granted to it.
var VolumeClaims Judge = volumeClaims{}

type volumeClaims struct{}

func (volumeClaims) resource() string { return "persistentvolumeclaims" }

func (volumeClaims) classes(Object) []reviewv1.ClassVerdict { return nil }

func (volumeClaims) canRefuse(request *ClaimRequest) bool {
	claim, old := asVolumeClaims(request.Object, request.Old)
	return old == nil || changesWhatIsBought(claim, old) || !isSettled(claim, old) && claim.Spec.VolumeName != ""
}

// validate runs every part, whatever the others say, so that audit rules fire.
func (volumeClaims) validate(v *evaluation, object, oldObject Object) (ruling, error) {
	claim, old := asVolumeClaims(object, oldObject)
	var byList, byVolume, byClass ruling
	var listErr, volumeErr, classErr error

	v.trace.leaveUnconsulted(tenant.TopicVolumes, "the claim names no volume")
	settled := old != nil && isSettled(claim, old)
	switch {
	case settled:
		v.trace.leaveUnconsulted(tenant.TopicVolumes, "the volume of a claim that is Bound or being deleted is not judged again")
	case claim.Spec.VolumeName != "":
		byVolume, volumeErr = v.judgeVolume(claim, old)
	case old == nil:
		byVolume.denial = v.judgeSelector(claim)
	}
	if old == nil || !settled && changesClass(claim, old) {
		byList.denial, listErr = v.judgeByList(claim)
	}
	if old == nil || changesWhatIsBought(claim, old) {
		byClass, classErr = v.judgeClassRules(claim)
	} else {
		const unchanged = "the update changes neither the class, the size nor the attributes class"
		v.trace.leaveUnconsulted(tenant.TopicStorageClasses, unchanged)
		v.trace.leaveUnconsulted(tenant.TopicAttributesClasses, unchanged)
	}
	return byList.and(byVolume).and(byClass), cmp.Or(listErr, volumeErr, classErr)
}

// asVolumeClaims returns a nil old claim for a creation.
func asVolumeClaims(object, oldObject Object) (claim, old *corev1.PersistentVolumeClaim) {
	old, _ = oldObject.(*corev1.PersistentVolumeClaim)
	return object.(*corev1.PersistentVolumeClaim), old
}

// isSettled reports whether an update leaves a claim with the volume that it has for good. The stored phase alone is not
// enough: whoever may write the status could call a claim Bound and name the volume afterwards.
func isSettled(claim, old *corev1.PersistentVolumeClaim) bool {
	bound := old.Status.Phase == corev1.ClaimBound && old.Spec.VolumeName != ""
	return claim.Spec.VolumeName == old.Spec.VolumeName && (bound || old.DeletionTimestamp != nil)
}
