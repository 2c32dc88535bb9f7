package outlook

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	binder "k8s.io/component-helpers/storage/volume"

	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/internal/state"
)

func (s *Stock) reservedVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim) (*corev1.PersistentVolume, error) {
	if claim.Name == "" {
		return nil, nil
	}
	reserved, err := s.cluster.Shelved(ctx, state.Shelf{ReservedFor: claim.Namespace + "/" + claim.Name})
	for _, volume := range reserved {
		if !s.takenVolumes.Has(keyOf(volume)) && forecast.Fits(volume, claim) {
			return volume, err
		}
	}
	return nil, err
}

// freeVolume returns the one that Kubernetes prefers among those that fit and that the claim may
// have, or nil. The others are held back from it.
func (s *Stock) freeVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim, byScheduler bool) (best *corev1.PersistentVolume, _ error) {
	// The scheduler takes the smallest volume. The binder first looks at those with the fewest access modes.
	spareModes := func(volume *corev1.PersistentVolume) int {
		if byScheduler {
			return 0
		}
		return len(volume.Spec.AccessModes) - len(claim.Spec.AccessModes)
	}
	isBetter := func(volume *corev1.PersistentVolume) bool {
		return best == nil || spareModes(volume) < spareModes(best) || spareModes(volume) == spareModes(best) && state.SmallestFirst(volume, best) < 0
	}
	for _, owner := range slices.Compact([]string{s.tenant, ""}) {
		shelved, err := s.cluster.Shelved(ctx, state.Shelf{Class: binder.GetPersistentVolumeClaimClass(claim), Owner: owner})
		if err != nil {
			return nil, err
		}
		for _, volume := range largeEnough(shelved, claim) {
			if s.takenVolumes.Has(keyOf(volume)) || !isBetter(volume) || !forecast.Fits(volume, claim) {
				continue
			}
			may, err := s.engine.MayBind(ctx, volume, claim)
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return nil, err
			}
			if may {
				best = volume
			}
			if may && spareModes(volume) <= 0 {
				break
			}
		}
	}
	return best, nil
}

func largeEnough(shelved []*corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) []*corev1.PersistentVolume {
	first, _ := slices.BinarySearchFunc(shelved, claim.Spec.Resources.Requests.Storage(),
		func(volume *corev1.PersistentVolume, size *resource.Quantity) int {
			return state.SizeOf(volume).Cmp(*size)
		})
	return shelved[first:]
}
