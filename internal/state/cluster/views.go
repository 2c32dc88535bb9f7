package cluster

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Confirmed returns a view that reads namespaces live, for decisions that give a volume away.
func (s *State) Confirmed() engine.State { return confirmed{s} }

type confirmed struct{ *State }

func (c confirmed) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	return c.Namespaces.readLive(ctx, name)
}

// Unconfirmed returns a view that takes namespaces, Tenants, ClaimPolicies and StorageClasses from the
// caches, however old they are, and fails for a claim. It is for finding work, never for deciding.
func (s *State) Unconfirmed() engine.State { return unconfirmed{s} }

type unconfirmed struct{ *State }

func (u unconfirmed) Namespace(_ context.Context, name string) (*corev1.Namespace, error) {
	return u.Namespaces.Cached(name), nil
}

func (u unconfirmed) Policy(_ context.Context, name string) (*engine.Policy, error) {
	return u.Tenants.Cached(name), nil
}

func (u unconfirmed) Policies(context.Context) ([]*engine.Policy, error) {
	return u.Tenants.AllCached(), nil
}

func (u unconfirmed) ClaimPolicies(context.Context) (*engine.ClaimPolicies, error) {
	return u.CachedClaimPolicies(), nil
}

func (u unconfirmed) StorageClass(_ context.Context, name string) (*storagev1.StorageClass, error) {
	return u.storageClasses.Cached(name), nil
}

var errNotCached = errors.New("the claim must be read")

func (unconfirmed) VolumeClaim(context.Context, string, string) (*corev1.PersistentVolumeClaim, error) {
	return nil, errNotCached
}
