package admin

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	binder "k8s.io/component-helpers/storage/volume"

	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/state"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Move returns the one write that hands an unbound volume to a claim, which need not exist yet.
func (a *Admin) Move(ctx context.Context, volumeName, namespace, claimName string) (Change, error) {
	s := snapshot{}
	var err error
	get := func(kind *kinds.Kind, namespace, name string) engine.Object {
		object, failure := a.Cluster.Get(ctx, kind, namespace, name)
		if err = cmp.Or(err, failure); object != nil {
			s[kind] = append(s[kind], object)
		}
		return object
	}
	volume, _ := get(kinds.PersistentVolume, "", volumeName).(*corev1.PersistentVolume)
	if volume == nil {
		return Change{}, cmp.Or(err, fmt.Errorf("there is no PersistentVolume %q", volumeName))
	}
	if ref := engine.WithoutHold(volume).Spec.ClaimRef; ref != nil {
		get(kinds.PersistentVolumeClaim, ref.Namespace, ref.Name)
	}
	if target := get(kinds.Namespace, "", namespace); target != nil {
		get(kinds.Tenant, "", target.GetLabels()[tenant.Label])
	}
	claim, _ := get(kinds.PersistentVolumeClaim, namespace, claimName).(*corev1.PersistentVolumeClaim)
	if err != nil {
		return Change{}, err
	}

	moved, err := a.worldOf(s).Move(ctx, volume, namespace, claimName)
	if err != nil {
		return Change{}, err
	}
	what := fmt.Sprintf("reserve it for the claim %s/%s", namespace, claimName)
	if before, after := volume.Labels[tenant.Label], moved.Labels[tenant.Label]; before != after {
		what = fmt.Sprintf("give it to Tenant %q, and %s", after, what)
		if before != "" {
			what = fmt.Sprintf("take it from Tenant %q, %s", before, what)
		}
	}
	switch {
	// The binder does not compare the classes of a claim and the volume that is reserved for it.
	case claim == nil:
		what += fmt.Sprintf("; create that claim with volumeName %s, at most %s, and the class %q or any other that its Tenant may use", volume.Name, state.SizeOf(volume), binder.GetPersistentVolumeClass(volume))
	case claim.DeletionTimestamp != nil || cmp.Or(claim.Spec.VolumeName, volume.Name) != volume.Name:
		return Change{}, fmt.Errorf("the claim %s/%s has another volume, or is being deleted; name a claim that is Pending, or still to be created", namespace, claimName)
	case !forecast.Fits(moved, claim):
		return Change{}, fmt.Errorf("PersistentVolume %q does not fit the claim %s/%s; compare their sizes, access modes and volume modes", volume.Name, namespace, claimName)
	}
	return Change{volume, moved, what}, nil
}
