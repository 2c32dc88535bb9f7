package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/test/kit"
)

func TestAPolicyIsValidatedAndCountsItsTenants(t *testing.T) {
	s := newScene(t)
	for _, validation := range []string{"--validate=strict", "--validate=false"} {
		misspelt := s.Admin().With(s.PolicyManifest("p@", "solar@", "{audiences: [], enforce: {devices: {classes: [{exp: a}]}}}"))
		kit.Contains(t, misspelt.Expect(1, "kubectl", "apply", validation, "-f", "-"), "spec.rules[0].audiences", `did you mean "audience"`)
	}
	empty := s.Admin().With(s.PolicyManifest("p@", "solar@, wind@", "{enforce: {action: allow}}"))
	kit.Contains(t, empty.Run("kubectl", "apply", "-f", "-"), "can never fire")
	s.Tenant("solar@", "{}", "shop@")
	s.Tenant("wind@", "{}")
	kit.Eventually(t, func() error {
		return kit.Find(strings.Join(strings.Fields(s.Admin().Run("kubectl", "get", "claimpolicy", s.Text("p@"))), " "), s.Text("NAME ORDER VALID TENANTS AGE p@ 0 true 2 "))
	})
	kit.Eventually(t, func() error {
		output, _ := s.Admin().Try("kubectl", "explain", "claimpolicy.spec.rules.enforce.storage")
		return kit.Find(output, "attributesClasses match")
	})
	userWith(s, "admin").Expect(1, "kubectl", "auth", "can-i", "create", "claimpolicies")
}

func TestAPolicyJudgesWhatABoundClaimBuys(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", "{}", "shop@")
	s.Create(&storagev1.StorageClass{ObjectMeta: s.Meta("disk@", ""), Provisioner: kit.Provisioner, AllowVolumeExpansion: new(true)})
	alice, claim := s.As("alice"), s.Claim("shop@/data", "storageClassName: disk@")
	alice.Create(claim).Is(kit.Allowed)
	s.Provision(claim, "pv@")
	s.Policy("cap@", "solar@", `{enforce: {conditions: [{expression: "claim.size.isGreaterThan(quantity('2Gi'))"}], storage: {classes: [{exact: [disk@]}]}}},
  {enforce: {storage: {attributesClasses: [{selector: {matchLabels: {tier: gold}}}]}}}`)
	alice.DryRun = []string{"All"}
	resize := func(size string) kit.Outcome {
		return alice.Update(claim, func(c *corev1.PersistentVolumeClaim) {
			c.Spec.Resources.Requests[corev1.ResourceStorage] = resource.MustParse(size)
		})
	}
	resize("2Gi").Is(kit.Allowed)
	resize("3Gi").Is(reviewv1.ReasonStorageClassDeniedByRule)

	s.Needs(31)
	turbo := &storagev1.VolumeAttributesClass{ObjectMeta: s.Meta("turbo@", "tier=gold"), DriverName: kit.Provisioner, Parameters: map[string]string{"iops": "9000"}}
	if s.Minor < 34 {
		turbo.TypeMeta = metav1.TypeMeta{APIVersion: "storage.k8s.io/v1beta1", Kind: "VolumeAttributesClass"}
	}
	s.Create(turbo)
	for name, want := range map[string]reviewv1.Reason{"turbo@": reviewv1.ReasonAttributesClassDeniedByRule, "later": reviewv1.ReasonAttributesClassNotFound} {
		alice.Update(claim, func(c *corev1.PersistentVolumeClaim) { c.Spec.VolumeAttributesClassName = new(s.Text(name)) }).Is(want)
	}

	s.Policy("cap@", "solar@", "{enforce: {storage: {classes: [{exp: .*}]}}}")
	alice.Update(claim, func(c *corev1.PersistentVolumeClaim) { c.Labels = map[string]string{"still": "runs"} }).Is(kit.Allowed)
}

func TestTheGuardsKnowPolicies(t *testing.T) {
	s := newScene(t)
	s.Disks(kit.NoProvisioner, storagev1.VolumeBindingImmediate)
	s.Tenant("solar@", "{}", "shop@")
	s.Tenant("wind@", "{}", "turbines@")
	s.Policy("pool@", "wind@", "{enforce: {action: allow, storage: {volumes: [{selector: {matchLabels: {pool: pool@}}}]}}}")
	s.Policy("tiers@", "solar@", "{namespaceSelector: {matchLabels: {tier: gold}}, mutate: [{storage: {class: disk@}}]}")

	relabel := merge(s, `{"metadata":{"labels":{"tier":"gold"}}}`)
	s.Refused(s.As("alice").Client.Patch(t.Context(), &corev1.Namespace{ObjectMeta: s.Meta("shop@", "")}, relabel), reviewv1.ReasonForbidden)
	kit.Must(t, s.As("alice").Client.Patch(t.Context(), &corev1.Namespace{ObjectMeta: s.Meta("turbines@", "")}, relabel))

	volume := s.Volume("pv@", "pool=pool@", "")
	s.PlainClaim("shop@/thief")
	s.WaitForHold(volume)
	s.WaitForBound(s.PlainClaim("turbines@/rightful"), "pv@")
}
