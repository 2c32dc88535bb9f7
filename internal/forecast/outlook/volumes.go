package outlook

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	binder "k8s.io/component-helpers/storage/volume"

	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/internal/kinds"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Volume follows the binder: the named volume, or else a reserved one, a free one, or a new one.
// coming is the claim's data source if that is created with it, and else nil.
func (s *Stock) Volume(ctx context.Context, claim *corev1.PersistentVolumeClaim, coming *reviewv1.DataSource) (Outlook, error) {
	outlook, err := s.findVolume(ctx, claim, coming)
	s.earlierClaims[claim.Name] = &dataSource{ready: !outlook.Is(reviewv1.Stuck) && !outlook.Is(reviewv1.Waiting), size: claim.Spec.Resources.Requests.Storage()}
	return outlook, err
}

func (s *Stock) findVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim, coming *reviewv1.DataSource) (Outlook, error) {
	switch {
	// Policy does not judge such a claim, so nothing may be told of its volume.
	case claim.DeletionTimestamp != nil:
		return stuck(reviewv1.OutlookClaimMissing, "it is being deleted; wait until it is gone, and create it again"), nil
	case claim.Status.Phase == corev1.ClaimBound:
		return ready(reviewv1.OutlookInPlace, "it is Bound"), nil
	case claim.Status.Phase == corev1.ClaimLost:
		return stuck(reviewv1.OutlookVolumeMissing, "it has lost its volume; have that restored, or delete the claim and create it again"), nil
	case claim.Spec.VolumeName != "":
		return s.namedVolume(ctx, claim)
	case wasBound(claim):
		return lostAtOnce(), nil
	}

	var class *storagev1.StorageClass
	var err error
	if name := binder.GetPersistentVolumeClaimClass(claim); name != "" {
		if class, err = s.cluster.StorageClass(ctx, name); err != nil {
			return nil, err
		}
	}
	volume, err := s.reservedVolume(ctx, claim)
	if volume != nil {
		return s.bind(volume, claim, ""), nil
	}
	// Once the scheduler has chosen a node for a new volume, nothing looks at existing ones.
	if err == nil && !binder.IsDelayBindingProvisioning(claim) {
		volume, err = s.freeVolume(ctx, claim, forecast.BindsLate(class))
	}
	switch {
	case err != nil:
		return nil, err
	case volume == nil:
		return s.newVolume(ctx, claim, class, coming)
	}
	// Kubernetes may bind such a claim all the same, but then it lacks the data that it asks for.
	if obstacle, err := s.dataSourceObstacle(ctx, claim, coming); obstacle.Is(reviewv1.Stuck) || err != nil {
		return obstacle, err
	}
	return s.bind(volume, claim, onceUsed(class)), nil
}

// onceUsed ends the message for a class that binds late.
func onceUsed(class *storagev1.StorageClass) string {
	if forecast.BindsLate(class) {
		return " once a Pod uses the claim"
	}
	return ""
}

// keyOf is the UID, so that status.consumed reveals no volume's name. A volume from a file has only a name.
func keyOf(volume *corev1.PersistentVolume) string { return cmp.Or(string(volume.UID), volume.Name) }

// bind takes the volume, unless the binding guard keeps it from the claim.
func (s *Stock) bind(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim, when string) Outlook {
	if engine.IsForeign(volume, s.tenant) {
		return stuck(reviewv1.OutlookVolumeGuarded,
			"its volume has the label %s of a Tenant that this namespace is not in; use another volume, or ask an administrator to change that label", tenant.Label)
	}
	s.takenVolumes.Insert(keyOf(volume))
	s.consumed.Volumes = append(s.consumed.Volumes, keyOf(volume))
	which := "an existing volume"
	if claim.Spec.VolumeName != "" || metav1.HasLabel(volume.ObjectMeta, tenant.Label) {
		which = fmt.Sprintf("PersistentVolume %q", volume.Name)
	}
	if claim.Spec.DataSourceRef != nil && volume.Spec.ClaimRef == nil {
		return ready(reviewv1.OutlookDataSourceIgnored, "it binds to %s%s, so nothing is copied from its data source; for a copy, use a class without such free volumes", which, when)
	}
	return ready(reviewv1.OutlookVolumeAvailable, "it binds to %s%s", which, when)
}

func (s *Stock) namedVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim) (Outlook, error) {
	name := claim.Spec.VolumeName
	volume, err := s.cluster.Volume(ctx, name)
	if err != nil {
		return nil, err
	}
	if volume == nil {
		return s.ifKnown(stuck(reviewv1.OutlookVolumeMissing, "PersistentVolume %.253q does not exist; have it created, or leave spec.volumeName out", name), kinds.PersistentVolume), nil
	}
	volume = engine.WithoutHold(volume)
	var obstacle Outlook
	switch {
	case engine.IsForeign(volume, s.tenant):
		// Nothing else may be told of it.
	case s.takenVolumes.Has(keyOf(volume)):
		obstacle = stuck(reviewv1.OutlookVolumeInUse, "PersistentVolume %q goes to a claim before this one; give each claim a volume of its own", name)
	case volume.Spec.ClaimRef == nil && wasBound(claim):
		// The binder restores what it takes for an old binding, without any check.
	case volume.Spec.ClaimRef == nil:
		obstacle = misfit(volume, claim)
	case wasBound(claim) && (claim.UID == "" || volume.Spec.ClaimRef.UID != claim.UID):
		obstacle = lostAtOnce()
	case !engine.IsReservedFor(volume, claim):
		obstacle = claimedByAnother(volume, claim)
	}
	if obstacle != nil {
		return obstacle, nil
	}
	return s.bind(volume, claim, ""), nil
}
