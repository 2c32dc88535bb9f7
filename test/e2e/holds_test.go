package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/test/kit"
)

// inBothModes runs the test with the binder choosing, and with the scheduler. solar has shop, wind
// has turbines, and free is no Tenant's.
func inBothModes(t *testing.T, provisioner string, test func(*kit.Scene)) {
	t.Parallel()
	for _, mode := range []storagev1.VolumeBindingMode{storagev1.VolumeBindingImmediate, storagev1.VolumeBindingWaitForFirstConsumer} {
		t.Run(string(mode), func(t *testing.T) { test(twoTenants(t, provisioner, mode)) })
	}
}

func twoTenants(t *testing.T, provisioner string, mode storagev1.VolumeBindingMode) *kit.Scene {
	s := newScene(t)
	s.Tenant("solar@", "{}", "shop@")
	s.Tenant("wind@", "{}", "turbines@")
	s.Namespace("free@", "")
	s.Node("node@")
	s.Disks(provisioner, mode)
	return s
}

func largerVolume(s *kit.Scene, name, labelList string) {
	volume := s.NewVolume(name, labelList, "")
	volume.Spec.Capacity = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("5Gi")}
	s.Create(volume)
}

func TestOthersGetANewVolumeAndTheOwnerItsOwn(t *testing.T) {
	inBothModes(t, kit.Provisioner, func(s *kit.Scene) {
		named, plain := s.Volume("named@", kit.Of("solar@"), ""), s.Volume("plain@", kit.Of("solar@"), "")
		s.WaitForAvailable(named, plain)
		s.As("bob").Create(s.Claim("turbines@/named", "storageClassName: disk@, volumeName: named@")).Is(reviewv1.ReasonCrossTenantVolume)
		for _, namespace := range []string{"turbines@", "free@"} {
			s.Provision(s.PlainClaim(namespace+"/data"), "for-"+namespace)
			kit.Lacks(s.T, s.WaitForEvent(namespace, "data", "VolumesHeldBack"), "solar", "named", "plain")
		}
		s.WaitForFree(named)
		s.WaitForFree(plain)

		byName := s.Claim("shop@/named", "storageClassName: disk@, volumeName: named@")
		s.As("alice").Create(byName).Is(kit.Allowed)
		s.WaitForBound(byName, "named@")
		s.WaitForBound(s.PlainClaim("shop@/plain"), "plain@")
	})
}

func TestOthersGetTheirOwnStaticVolume(t *testing.T) {
	inBothModes(t, kit.NoProvisioner, func(s *kit.Scene) {
		var better []*corev1.PersistentVolume
		for i := range 20 {
			better = append(better, s.Volume(fmt.Sprint("solar@-", i), kit.Of("solar@"), ""))
		}
		s.WaitForAvailable(better...)
		largerVolume(s, "wind@", kit.Of("wind@"))
		s.WaitForBound(s.PlainClaim("turbines@/data"), "wind@")
		for _, volume := range better {
			s.WaitForFree(volume)
		}
	})
}

func TestAHoldYieldsToTheOwner(t *testing.T) {
	inBothModes(t, kit.NoProvisioner, func(s *kit.Scene) {
		named, first, second := s.Volume("named@", kit.Of("solar@"), ""), s.Volume("first@", kit.Of("solar@"), ""), s.Volume("second@", kit.Of("solar@"), "")
		waiting := s.PlainClaim("turbines@/data")
		for _, volume := range []*corev1.PersistentVolume{named, first, second} {
			s.WaitForHold(volume)
		}
		if reason := kit.Reasons(s.Admin().Results("audit"))[named.Name]; reason != "Held" {
			s.T.Errorf("audit says %q of a held volume", reason)
		}

		byName := s.Claim("shop@/named", "storageClassName: disk@, volumeName: named@")
		s.As("alice").Create(byName).Is(kit.Allowed)
		s.WaitForBound(byName, "named@")

		// Which of the two it gets is the choice of Kubernetes.
		left := first
		if s.WaitForVolume(s.PlainClaim("shop@/plain")) == first.Name {
			left = second
		}

		// An administrator moves an unbound volume by changing its label.
		kit.Must(s.T, s.Patch(left, `{"metadata":{"labels":{"capsule.clastix.io/tenant":"wind@"}}}`))
		s.WaitForBound(waiting, left.Name)
	})
}

func TestAnOwnersClaimWithoutAPodStallsNobody(t *testing.T) {
	s := twoTenants(t, kit.Provisioner, storagev1.VolumeBindingWaitForFirstConsumer)
	volume := s.Volume("pv@", kit.Of("solar@"), "")
	s.WaitForAvailable(volume)
	idle := s.Claim("shop@/idle", "storageClassName: disk@")
	s.Create(idle)
	s.Provision(s.PlainClaim("turbines@/data"), "new@")
	s.WaitForFree(volume)
	s.Use(idle)
	s.WaitForBound(idle, "pv@")
}

func TestConditionsDoNotSeeAHold(t *testing.T) {
	s := twoTenants(t, kit.NoProvisioner, storagev1.VolumeBindingImmediate)
	s.Tenant("solar@", `rules: [{enforce: {action: allow, conditions: [{expression: "!has(volume.spec.claimRef)"}], storage: {volumes: [{selector: {matchLabels: {pool: pool@}}}]}}}]`)
	volume := s.Volume("pv@", "pool=pool@", "")
	s.As("alice").Await(s.Claim("shop@/data", "volumeName: pv@"), kit.Allowed)
	s.PlainClaim("turbines@/data")
	s.WaitForHold(volume)
	claim := s.Claim("shop@/data", "storageClassName: disk@, volumeName: pv@")
	s.As("alice").Create(claim).Is(kit.Allowed)
	s.WaitForBound(claim, "pv@")
}

func TestAClaimThatNamesAForeignVolumeIsTold(t *testing.T) {
	s := twoTenants(t, kit.Provisioner, storagev1.VolumeBindingImmediate)
	s.Volume("pv@", kit.Of("solar@"), "")
	s.Create(s.Claim("free@/data", "storageClassName: disk@, volumeName: pv@"))
	kit.Contains(t, s.WaitForEvent("free@", "data", "BindingRefused"), "name another volume")
	kit.Contains(t, s.Metrics(env.Ports), `claimcheck_refused_bindings_total{outcome="stalled"}`)
}

func TestAHoldLastsForAClaimThatOnlyItsAnnotationBars(t *testing.T) {
	s := twoTenants(t, kit.Provisioner, storagev1.VolumeBindingImmediate)
	grantPool(s, "", `{expression: "!has(object.metadata.annotations) || !('scratch' in object.metadata.annotations)"}`)
	s.WaitForAvailable(s.Volume("pool@", "pool=pool@", ""))
	barred := s.Claim("shop@/scratch", "storageClassName: disk@")
	barred.Annotations = map[string]string{"scratch": "yes"}
	s.Create(barred)
	s.Provision(barred, "new@")
}
