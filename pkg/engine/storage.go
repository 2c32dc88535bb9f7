package engine

import (
	corev1 "k8s.io/api/core/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// VolumeClaims is the Judge of PersistentVolumeClaims. It forbids the classes that a Tenant's list
// does not allow, and the volumes that are neither the Tenant's own nor granted to it.
var VolumeClaims Judge = volumeClaims{}

type volumeClaims struct{}

func (volumeClaims) resource() string { return "persistentvolumeclaims" }

func (volumeClaims) classes(Object) []reviewv1.ClassVerdict { return nil }

func (volumeClaims) canRefuse(request *ClaimRequest) bool {
	claim, old := asVolumeClaims(request.Object, request.Old)
	return old == nil || !isSettled(claim, old) && (claim.Spec.VolumeName != "" || changesClass(claim, old))
}

func (volumeClaims) validate(v *evaluation, object, oldObject Object) (ruling, error) {
	claim, old := asVolumeClaims(object, oldObject)
	if old != nil && isSettled(claim, old) {
		v.trace.leaveUnconsulted(tenant.TopicVolumes, "updates of a claim that is Bound or being deleted are not judged")
		return ruling{}, nil
	}
	v.trace.leaveUnconsulted(tenant.TopicVolumes, "the claim names no volume")
	var ruled ruling
	var err error
	// The volume is judged even if the class is refused, so that audit rules fire.
	if claim.Spec.VolumeName != "" {
		if ruled, err = v.judgeVolume(claim, old); err != nil {
			return ruling{}, err
		}
	} else if old == nil {
		ruled.denial = v.judgeSelector(claim)
	}
	if old == nil || changesClass(claim, old) {
		if refused, err := v.judgeStorageClass(claim); refused != nil || err != nil {
			return ruling{denial: refused}, err
		}
	}
	return ruled, nil
}

// asVolumeClaims returns a nil old claim for a creation.
func asVolumeClaims(object, oldObject Object) (claim, old *corev1.PersistentVolumeClaim) {
	old, _ = oldObject.(*corev1.PersistentVolumeClaim)
	return object.(*corev1.PersistentVolumeClaim), old
}

// isSettled reports whether an update is one that is never judged. The stored phase alone is not
// enough: whoever may write the status could call a claim Bound and name the volume afterwards.
func isSettled(claim, old *corev1.PersistentVolumeClaim) bool {
	bound := old.Status.Phase == corev1.ClaimBound && old.Spec.VolumeName != ""
	return claim.Spec.VolumeName == old.Spec.VolumeName && (bound || old.DeletionTimestamp != nil)
}
