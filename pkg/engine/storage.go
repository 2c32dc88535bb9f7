package engine

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// StorageRequest is a request to create or update a PersistentVolumeClaim.
type StorageRequest struct {
	Request
	Claim *corev1.PersistentVolumeClaim
	// Old is the stored claim, for an update.
	Old *corev1.PersistentVolumeClaim
	// ClassFilledIn says that the claim's class is the cluster's default, not the caller's choice.
	ClassFilledIn bool
}

// Storage runs the stages of admission on a PersistentVolumeClaim. The result's Claim is set only
// if mutation changed it.
func (e *Engine) Storage(ctx context.Context, stages Stage, request StorageRequest) (reviewv1.StorageAccessReviewStatus, error) {
	var result reviewv1.StorageAccessReviewStatus
	v, err := e.begin(ctx, request.Request)
	if err != nil {
		return result, err
	}
	if stages&Mutate != 0 && v.policy != nil {
		if result.Claim = v.mutateVolumeClaim(&request); result.Claim != nil {
			request.Claim = result.Claim
		}
	}
	decided := allowed()
	if stages&Validate == 0 {
		v.overlookDoubt()
	} else if decided, err = v.validateVolumeClaim(asValidated(&v.request, request.Claim), request.Old); err != nil {
		return reviewv1.StorageAccessReviewStatus{}, err
	}
	result.Verdict = v.conclude(decided)
	return result, nil
}

func (v *evaluation) validateVolumeClaim(claim, old *corev1.PersistentVolumeClaim) (reviewv1.Verdict, error) {
	judgeClass, judgeVolume := true, claim.Spec.VolumeName != ""
	v.leaveUnconsulted(tenant.TopicVolumes, "the claim names no volume")
	if !v.request.creates() {
		if isSettled(claim, old) {
			judgeClass, judgeVolume = false, false
			v.leaveUnconsulted(tenant.TopicVolumes, "updates of a claim that is Bound or being deleted are not judged")
		} else {
			judgeClass = changesClass(claim, old)
		}
	}
	if v.namespace != nil && !judgeClass && !judgeVolume {
		v.overlookDoubt()
	}
	if v.policy == nil {
		return allowed(), nil
	}

	verdict := allowed()
	var err error
	// The volume is judged even if the class is refused, so that audit rules fire.
	if judgeVolume {
		if verdict, err = v.judgeVolume(claim); err != nil {
			return verdict, err
		}
	} else if v.request.creates() {
		verdict = v.judgeSelector(claim).verdict()
	}
	if judgeClass {
		if refused, err := v.judgeStorageClass(claim); refused != nil || err != nil {
			return refused.verdict(), err
		}
	}
	return verdict, nil
}

// isSettled reports whether an update is one that is never judged. The stored phase alone is not
// enough: whoever may write the status could call a claim Bound and name the volume afterwards.
func isSettled(claim, old *corev1.PersistentVolumeClaim) bool {
	bound := old.Status.Phase == corev1.ClaimBound && old.Spec.VolumeName != ""
	return claim.Spec.VolumeName == old.Spec.VolumeName && (bound || old.DeletionTimestamp != nil)
}
