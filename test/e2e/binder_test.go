package e2e

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/test/kit"
)

func TestProvisioningIsNeverRefused(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", "storageClasses: {default: disk@}\n"+volumeRules("deny"), "provisioned@")
	s.StorageClass("disk@", "")
	for i := range 5 {
		claim := s.Claim(fmt.Sprint("provisioned@/data", i), "")
		s.As("alice").Create(claim).Is(kit.Allowed)
		s.WaitForOwner(s.Provision(claim, fmt.Sprint("pv@-", i)), "solar@")
	}
	for line := range strings.Lines(kit.Read(t, env.Server.Log)) {
		if strings.Contains(line, s.Text("solar@\"")) {
			kit.Lacks(t, line, "Denied")
		}
	}
}

func TestRetainedVolumeStaysWithItsTenant(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", "{}", "shop@", "blog@")
	s.Tenant("wind@", "{}", "turbines@")
	s.Namespace("free@", "")
	s.StorageClass("disk@", "")
	first := s.Claim("shop@/data", "storageClassName: disk@")
	s.Create(first)
	volume := s.Provision(first, "retained@")
	s.WaitForOwner(volume, "solar@")
	s.Release(first, volume)
	kit.Contains(t, s.Admin().Run("kubectl", "patch", "pv", volume.Name, "-p", `{"spec":{"claimRef":null}}`), "Warning", "reserve it")

	s.As("bob").Create(s.Claim("turbines@/named", "storageClassName: disk@, volumeName: retained@")).Is(reviewv1.ReasonCrossTenantVolume)
	for _, namespace := range []string{"turbines@", "free@"} {
		claim := s.Claim(namespace+"/data", "storageClassName: disk@")
		s.As("bob").Create(claim).Is(kit.Allowed)
		s.Provision(claim, "for-"+namespace)
	}

	again := s.Claim("blog@/data", "storageClassName: disk@")
	s.As("alice").Create(again).Is(kit.Allowed)
	s.WaitForBound(again, "retained@")
}

func TestUnlabelledVolumesBindAsEver(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", "{}", "shop@")
	volume := s.Volume("pv@", "", "")
	claim := s.Claim("shop@/data", "storageClassName: disk@")
	s.Create(claim)
	s.WaitForBound(claim, "pv@")
	s.WaitForOwner(volume, "solar@")
}

func TestRestoreHandoffRunsToBound(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", handoffPolicy)
	s.Namespace("shop@", kit.Of("solar@")+",storage-profile=restore")
	s.Namespace("staging@", "")
	s.StorageClass("disk@", "")
	velero := restorer(s)
	target := s.Claim("shop@/data", "storageClassName: disk@, selector: {matchLabels: {restore: data}}")
	velero.Create(target).Is(kit.Allowed)
	temporary := s.Claim("staging@/shop@-x7k2p", "storageClassName: disk@")
	velero.Create(temporary).Is(kit.Allowed)
	volume := s.Provision(temporary, "pv@")
	s.Release(temporary, volume)

	s.Reload(target)
	s.As("alice").Bind(target, "pv@").Is(reviewv1.ReasonVolumeNotGranted)
	velero.Bind(target, "pv@").Is(kit.Allowed)
	kit.Must(t, s.Patch(volume, `{"metadata":{"labels":{"restore":"data"}},"spec":{"claimRef":{"namespace":"shop@","name":"data","uid":null,"resourceVersion":null}}}`))
	s.WaitForBound(target, "pv@")
	s.WaitForOwner(volume, "solar@")
}

func TestLabeller(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", "{}", "shop@")
	s.Tenant("wind@", "{}")
	late := s.Namespace("late@", "")

	joined := s.Volume("joined@", "", "late@/data")
	s.WaitForOwner(s.Volume("reserved@", "", "shop@/future"), "solar@")
	kit.Must(t, s.Patch(late, `{"metadata":{"labels":{"capsule.clastix.io/tenant":"wind@"}}}`))
	s.WaitForOwner(joined, "wind@")

	contradicted := s.Volume("contradicted@", kit.Of("wind@"), "shop@/other")
	s.WaitForEvent("default", "contradicted@", "TenantLabelContradicted")
	s.WaitForOwner(contradicted, "wind@")

	claim := s.Claim("shop@/data", "storageClassName: disk@")
	bound := s.Volume("bound@", "", "shop@/data")
	s.Create(claim)
	s.WaitForBound(claim, "bound@")
	s.WaitForOwner(bound, "solar@")
	kit.Must(t, s.Patch(bound, `{"metadata":{"labels":{"capsule.clastix.io/tenant":"wind@"}}}`))
	kit.Contains(t, s.WaitForEvent("default", "bound@", "TenantLabelCorrected"), s.Text(`"wind@"`))
	s.WaitForOwner(bound, "solar@")

	kit.Must(t, s.Patch(late, `{"metadata":{"labels":{"capsule.clastix.io/tenant":null}}}`))
	s.WaitForEvent("default", "joined@", "TenantLabelContradicted")
	s.WaitForOwner(joined, "wind@")
}

func TestBindingGuardRefusesAdministratorsToo(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", "{}", "shop@")
	s.Tenant("wind@", "{}", "turbines@")
	s.Namespace("free@", "")
	volume := s.Volume("pv@", kit.Of("solar@"), "")
	reserve := func(namespace string) error {
		return s.Patch(volume.DeepCopy(), `{"spec":{"claimRef":{"namespace":"`+namespace+`","name":"data"}}}`, client.DryRunAll)
	}
	for _, namespace := range []string{"turbines@", "free@", "missing@"} {
		kit.Lacks(t, s.Refused(reserve(namespace), reviewv1.ReasonCrossTenantVolume), "solar")
	}
	kit.Must(t, reserve("shop@"))
	s.Refused(s.Patch(volume, `{"metadata":{"labels":null},"spec":{"claimRef":{"namespace":"turbines@","name":"data"}}}`), reviewv1.ReasonCrossTenantVolume)
}
