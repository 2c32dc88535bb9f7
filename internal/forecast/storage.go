package forecast

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// protectionFinalizer is added to every new claim by the StorageObjectInUseProtection plugin.
const protectionFinalizer = "kubernetes.io/pvc-protection"

// SubmitVolumeClaim replaces the request's claims with copies as the webhooks would see them.
func SubmitVolumeClaim(ctx context.Context, state engine.State, request *engine.ClaimRequest) error {
	claim := withDefaults(request.Object.(*corev1.PersistentVolumeClaim), request.Namespace)
	var err error
	// The mutating webhook sees the data source as it was written and, on creation, the status before Kubernetes clears it.
	unprepared := *claim
	if request.Operation == admissionv1.Update {
		old, _ := request.Old.(*corev1.PersistentVolumeClaim)
		request.Old = prepareUpdate(claim, old)
		unprepared = *claim
	} else {
		request.ClassFilledIn, err = prepareCreate(ctx, state, claim)
		unprepared.ObjectMeta, unprepared.Spec = claim.ObjectMeta, claim.Spec
	}
	written := &request.Object.(*corev1.PersistentVolumeClaim).Spec
	unprepared.Spec.DataSource, unprepared.Spec.DataSourceRef = written.DataSource, written.DataSourceRef
	request.Object, request.Unprepared = claim, &unprepared
	return err
}

// withDefaults returns a copy of the claim with the API's defaults.
func withDefaults(submitted *corev1.PersistentVolumeClaim, namespace string) *corev1.PersistentVolumeClaim {
	claim := submitted.DeepCopy()
	claim.APIVersion, claim.Kind, claim.Namespace = "v1", "PersistentVolumeClaim", namespace
	claim.Spec.VolumeMode = cmp.Or(claim.Spec.VolumeMode, new(corev1.PersistentVolumeFilesystem))
	claim.Status.Phase = cmp.Or(claim.Status.Phase, corev1.ClaimPending)
	mirrorDataSource(&claim.Spec)
	for _, list := range []corev1.ResourceList{claim.Spec.Resources.Requests, claim.Spec.Resources.Limits} {
		for name, quantity := range list {
			quantity.RoundUp(resource.Milli)
			list[name] = quantity
		}
	}
	return claim
}

// prepareUpdate returns the stored claim. If none is given, it is the same claim without a volume.
func prepareUpdate(claim, given *corev1.PersistentVolumeClaim) (old *corev1.PersistentVolumeClaim) {
	if given != nil {
		old = withDefaults(given, claim.Namespace)
	} else {
		old = claim.DeepCopy()
		old.Spec.VolumeName = ""
		old.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending}
	}
	// An update cannot change these.
	claim.Status, claim.UID, claim.DeletionTimestamp = old.Status, cmp.Or(old.UID, claim.UID), old.DeletionTimestamp
	return old
}

func prepareCreate(ctx context.Context, state engine.State, claim *corev1.PersistentVolumeClaim) (classFilledIn bool, _ error) {
	asNew(&claim.ObjectMeta)
	claim.Status = corev1.PersistentVolumeClaimStatus{}
	if !slices.Contains(claim.Finalizers, protectionFinalizer) {
		claim.Finalizers = append(claim.Finalizers, protectionFinalizer)
	}
	if _, has := engine.StorageClassOf(claim); has {
		return false, nil
	}
	classes, err := state.StorageClasses(ctx)
	if err != nil {
		return false, fmt.Errorf("reading the default StorageClass: %w", err)
	}
	var newest *storagev1.StorageClass
	for _, class := range classes {
		if engine.IsDefaultClass(class) && (newest == nil || newestFirst(class, newest) < 0) {
			newest = class
		}
	}
	if newest != nil {
		claim.Spec.StorageClassName = new(newest.Name)
	}
	return newest != nil, nil
}

// mirrorDataSource keeps dataSource and dataSourceRef in step, as kube-apiserver does.
func mirrorDataSource(spec *corev1.PersistentVolumeClaimSpec) {
	source, ref := spec.DataSource, spec.DataSourceRef
	switch {
	case source != nil && ref == nil:
		group := ptr.Deref(source.APIGroup, "")
		isClaim := group == "" && source.Kind == "PersistentVolumeClaim"
		isSnapshot := group == "snapshot.storage.k8s.io" && source.Kind == "VolumeSnapshot"
		if isClaim || isSnapshot {
			spec.DataSourceRef = &corev1.TypedObjectReference{APIGroup: source.APIGroup, Kind: source.Kind, Name: source.Name}
		} else {
			spec.DataSource = nil
		}
	case source == nil && ref != nil && ptr.Deref(ref.Namespace, "") == "":
		spec.DataSource = &corev1.TypedLocalObjectReference{APIGroup: ref.APIGroup, Kind: ref.Kind, Name: ref.Name}
	}
}

// newestFirst is Kubernetes' order among default classes. One that is not created yet is newest.
func newestFirst(a, b *storagev1.StorageClass) int {
	if a.CreationTimestamp.IsZero() != b.CreationTimestamp.IsZero() {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	}
	return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

// AskAlike compares two claims that are made from templates, of which one may have been stored.
func AskAlike(a, b engine.Object) bool {
	_, isStorage := a.(*corev1.PersistentVolumeClaim)
	if !isStorage || kinds.Of(a) != kinds.Of(b) {
		return equality.Semantic.DeepEqual(a, b)
	}
	essence := func(object engine.Object) *corev1.PersistentVolumeClaim {
		template := object.(*corev1.PersistentVolumeClaim)
		kept := &corev1.PersistentVolumeClaim{Spec: template.Spec}
		kept.Labels, kept.Annotations = template.Labels, template.Annotations
		kept.Spec.VolumeMode = cmp.Or(kept.Spec.VolumeMode, new(corev1.PersistentVolumeFilesystem))
		// A cluster without the feature drops this.
		kept.Spec.VolumeAttributesClassName = nil
		return kept
	}
	return equality.Semantic.DeepEqual(essence(a), essence(b))
}
