package forecast

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// protectionFinalizer is added to every new claim by the StorageObjectInUseProtection plugin.
const protectionFinalizer = "kubernetes.io/pvc-protection"

// Storage answers a valid StorageAccessReview that caller asks.
func Storage(ctx context.Context, e *engine.Engine, caller authenticationv1.UserInfo, review *reviewv1.StorageAccessReview) (reviewv1.StorageAccessReviewStatus, error) {
	spec := &review.Spec
	e, begun, err := begin(ctx, e, caller, review.Namespace, &spec.Inspection)
	if err != nil {
		return reviewv1.StorageAccessReviewStatus{}, err
	}
	request := engine.StorageRequest{Request: begun, Claim: withDefaults(spec.Claim, review.Namespace)}
	request.Operation = cmp.Or(spec.Operation, request.Operation)
	if request.Operation == admissionv1.Update {
		prepareUpdate(&request, spec.OldClaim)
	} else if err := prepareCreate(ctx, e.State(), &request); err != nil {
		return reviewv1.StorageAccessReviewStatus{}, err
	}
	return e.Storage(ctx, engine.Admit, request)
}

// withDefaults returns a copy of the claim with the API's defaults.
func withDefaults(submitted *corev1.PersistentVolumeClaim, namespace string) *corev1.PersistentVolumeClaim {
	claim := submitted.DeepCopy()
	claim.APIVersion, claim.Kind, claim.Namespace = "v1", "PersistentVolumeClaim", namespace
	claim.Spec.VolumeMode = cmp.Or(claim.Spec.VolumeMode, new(corev1.PersistentVolumeFilesystem))
	claim.Status.Phase = cmp.Or(claim.Status.Phase, corev1.ClaimPending)
	for _, list := range []corev1.ResourceList{claim.Spec.Resources.Requests, claim.Spec.Resources.Limits} {
		for name, quantity := range list {
			quantity.RoundUp(resource.Milli)
			list[name] = quantity
		}
	}
	return claim
}

func prepareUpdate(request *engine.StorageRequest, oldClaim *corev1.PersistentVolumeClaim) {
	claim := request.Claim
	if oldClaim != nil {
		request.Old = withDefaults(oldClaim, request.Namespace)
	} else {
		request.Old = claim.DeepCopy()
		request.Old.Spec.VolumeName = ""
		request.Old.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending}
	}
	// An update cannot change these.
	old := request.Old
	claim.Status, claim.UID, claim.DeletionTimestamp = old.Status, cmp.Or(old.UID, claim.UID), old.DeletionTimestamp
}

func prepareCreate(ctx context.Context, state engine.State, request *engine.StorageRequest) error {
	claim := request.Claim
	asNew(&claim.ObjectMeta)
	claim.Status = corev1.PersistentVolumeClaimStatus{}
	if !slices.Contains(claim.Finalizers, protectionFinalizer) {
		claim.Finalizers = append(claim.Finalizers, protectionFinalizer)
	}
	mirrorDataSource(&claim.Spec)
	if _, has := engine.StorageClassOf(claim); has {
		return nil
	}
	classes, err := state.StorageClasses(ctx)
	if err != nil {
		return fmt.Errorf("reading the default StorageClass: %w", err)
	}
	if classes = slices.DeleteFunc(classes, func(c *storagev1.StorageClass) bool { return !isDefault(c) }); len(classes) > 0 {
		claim.Spec.StorageClassName, request.ClassFilledIn = new(slices.MinFunc(classes, newestFirst).Name), true
	}
	return nil
}

// mirrorDataSource keeps dataSource and dataSourceRef in step, as kube-apiserver does.
func mirrorDataSource(spec *corev1.PersistentVolumeClaimSpec) {
	source, ref := spec.DataSource, spec.DataSourceRef
	switch {
	case source != nil && ref == nil:
		group := *cmp.Or(source.APIGroup, new(""))
		isClaim := group == "" && source.Kind == "PersistentVolumeClaim"
		isSnapshot := group == "snapshot.storage.k8s.io" && source.Kind == "VolumeSnapshot"
		if isClaim || isSnapshot {
			spec.DataSourceRef = &corev1.TypedObjectReference{APIGroup: source.APIGroup, Kind: source.Kind, Name: source.Name}
		} else {
			spec.DataSource = nil
		}
	case source == nil && ref != nil && *cmp.Or(ref.Namespace, new("")) == "":
		spec.DataSource = &corev1.TypedLocalObjectReference{APIGroup: ref.APIGroup, Kind: ref.Kind, Name: ref.Name}
	}
}

func isDefault(class *storagev1.StorageClass) bool {
	return class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
		class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
}

// newestFirst is Kubernetes' order among default classes. One that is not created yet is newest.
func newestFirst(a, b *storagev1.StorageClass) int {
	if a.CreationTimestamp.IsZero() != b.CreationTimestamp.IsZero() {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	}
	return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}
