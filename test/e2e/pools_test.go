package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
	"github.com/claimcheck/claimcheck/test/kit"
)

// grantPool gives solar one rule on the scene's pool, and returns once it counts.
func grantPool(s *kit.Scene, scope, conditions string) {
	s.Tenant("solar@", "rules: [{"+scope+" enforce: {action: allow, conditions: ["+conditions+"], storage: {volumes: [{selector: {matchLabels: {pool: pool@}}}]}}}]")
	s.Volume("probe@", "pool=pool@", "elsewhere/probe")
	s.As("alice").Await(s.Claim("shop@/probe", "volumeName: probe@"), kit.Allowed)
}

func TestAPoolVolumeGoesOnlyWhereItIsGranted(t *testing.T) {
	inBothModes(t, kit.Provisioner, func(s *kit.Scene) {
		grantPool(s, "", "")
		volume := s.Volume("pool@", "pool=pool@", "")
		s.WaitForAvailable(volume)
		s.Provision(s.PlainClaim("turbines@/thief"), "new@")
		s.WaitForFree(volume)
		s.WaitForBound(s.PlainClaim("shop@/data"), "pool@")
		s.WaitForOwner(volume, "solar@")

		s.WaitForAvailable(s.Volume("other@", "pool=pool@", ""))
		s.WaitForBound(s.PlainClaim("free@/data"), "other@")
	})
}

func TestAGrantForSomeUsersCoversNoPlainClaim(t *testing.T) {
	t.Parallel()
	for name, grant := range map[string]struct{ scope, conditions string }{
		"audience":  {scope: "audience: [{kind: User, name: alice}],"},
		"condition": {conditions: `{expression: "request.userInfo.username != 'bob'"}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := twoTenants(t, kit.Provisioner, storagev1.VolumeBindingImmediate)
			grantPool(s, grant.scope, grant.conditions)
			s.WaitForAvailable(s.Volume("pool@", "pool=pool@", ""))
			s.Provision(s.PlainClaim("shop@/plain"), "new@")

			named := s.Claim("shop@/named", "storageClassName: disk@, volumeName: pool@")
			s.As("alice").Create(named).Is(kit.Allowed)
			s.WaitForOwner(&corev1.PersistentVolume{ObjectMeta: s.Meta("pool@", "")}, "solar@")
		})
	}
}

// released returns a volume whose claim was deleted before anybody saw it.
func released(s *kit.Scene, name, claim string) *corev1.PersistentVolume {
	volume := s.NewVolume(name, "", claim)
	volume.Spec.ClaimRef.UID = "of-a-deleted-claim"
	s.Create(volume)
	return volume
}

// nextSecond waits, since creation times have no finer unit.
func nextSecond() { time.Sleep(time.Second) }

func TestAVolumeWhoseClaimIsGoneGetsItsLabel(t *testing.T) {
	s := twoTenants(t, kit.Provisioner, storagev1.VolumeBindingImmediate)
	nextSecond()
	var volumes []*corev1.PersistentVolume
	for i := range 40 {
		claim := s.Claim(fmt.Sprint("shop@/data", i), "storageClassName: disk@")
		s.Create(claim)
		volume := s.NewVolume(fmt.Sprint("pv@-", i), "", claim.Namespace+"/"+claim.Name)
		volume.Spec.ClaimRef.UID = claim.UID
		kit.Must(t, s.Client.Delete(t.Context(), claim))
		s.Create(volume)
		volumes = append(volumes, volume)
	}
	for _, volume := range volumes {
		s.WaitForOwner(volume, "solar@")
	}
}

func TestAVolumeOfAnUnknownTenantGoesToNoPlainClaim(t *testing.T) {
	s := twoTenants(t, kit.Provisioner, storagev1.VolumeBindingImmediate)
	gone, reused := released(s, "gone@", "gone@/data"), released(s, "reused@", "reused@/data")
	s.Namespace("reused@", kit.Of("wind@"))
	for _, volume := range []*corev1.PersistentVolume{gone, reused} {
		kit.Eventually(t, func() error {
			s.Reload(volume)
			if volume.Annotations[engine.FormerClaimAnnotation] == "" {
				return errors.New("the volume is not marked")
			}
			return nil
		})
		kit.Must(t, s.Patch(volume, `{"spec":{"claimRef":null}}`))
		if owner, labelled := volume.Labels[tenant.Label]; labelled {
			t.Errorf("%s was given to %q", volume.Name, owner)
		}
	}
	s.WaitForAvailable(gone, reused)
	s.Provision(s.PlainClaim("reused@/data"), "new@")

	// A reservation is an administrator's word.
	s.WaitForFree(gone)
	kit.Must(t, s.Patch(gone, `{"spec":{"claimRef":{"namespace":"shop@","name":"heir"}}}`))
	s.WaitForBound(s.PlainClaim("shop@/heir"), "gone@")
}

func TestCapsulesControllerMovesNoVolume(t *testing.T) {
	s := twoTenants(t, kit.Provisioner, storagev1.VolumeBindingImmediate)
	capsule := s.As(engine.DefaultOptions().Controller, "system:masters").Client
	label := func(volume *corev1.PersistentVolume, value string) error {
		return capsule.Patch(t.Context(), volume.DeepCopy(), merge(s, `{"metadata":{"labels":{"capsule.clastix.io/tenant":`+value+`}}}`), client.DryRunAll)
	}
	reserved, orphan := s.Volume("reserved@", kit.Of("solar@"), "reused@/data"), released(s, "orphan@", "reused@/data")
	s.Namespace("reused@", kit.Of("wind@"))
	s.Refused(label(reserved, `"wind@"`), reviewv1.ReasonCrossTenantVolume)
	s.Refused(label(reserved, "null"), reviewv1.ReasonCrossTenantVolume)
	s.Refused(label(orphan, `"wind@"`), reviewv1.ReasonCrossTenantVolume)
	kit.Must(t, label(s.Volume("fresh@", "", "shop@/next"), `"solar@"`))
	kit.Must(t, s.Patch(reserved, `{"metadata":{"labels":{"capsule.clastix.io/tenant":"wind@"}}}`))
}
