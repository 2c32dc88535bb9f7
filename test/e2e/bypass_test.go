package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
	"github.com/claimcheck/claimcheck/test/kit"
)

// guardedScene has a Tenant with one class of each kind, and another Tenant's volume.
func guardedScene(t *testing.T) *kit.Scene {
	s := newScene(t)
	s.Tenant("solar@", "storageClasses: {allowed: [fast]}\n"+classRules("allow", "{exact: [good]}"), "shop@")
	s.Volume("theirs@", kit.Of("wind@"), "")
	return s
}

func manifest(t *testing.T, object engine.Object) string {
	text, err := yaml.Marshal(object)
	kit.Must(t, err)
	return string(text)
}

func merge(s *kit.Scene, patch string) client.Patch {
	return client.RawPatch(types.MergePatchType, []byte(s.Text(patch)))
}

func TestOtherWaysToCreate(t *testing.T) {
	s := guardedScene(t)
	claim := s.Claim("shop@/data", "storageClassName: fast, volumeName: theirs@")
	kit.Contains(t, s.Admin().With(manifest(t, claim)).Expect(1, "kubectl", "apply", "--server-side", "-f", "-"), "does not belong")

	claim.Name, claim.GenerateName = "", "data-"
	s.As("alice").Create(claim).Is(reviewv1.ReasonCrossTenantVolume)

	claim.Status.Phase = corev1.ClaimBound
	s.As("alice").Create(claim).Is(reviewv1.ReasonCrossTenantVolume)

	s.Needs(33)
	kit.Contains(t, s.Admin().With(s.Text(`
apiVersion: resource.k8s.io/v1beta1
kind: ResourceClaim
metadata: {name: old, namespace: shop@}
spec: {devices: {requests: [{name: r, deviceClassName: bad}]}}`)).Expect(1, "kubectl", "create", "-f", "-"), "DeviceClassNotAllowed")
}

func TestUpdatesOfAPendingClaim(t *testing.T) {
	s := guardedScene(t)
	alice := s.As("alice")
	claim := s.Claim("shop@/data", "storageClassName: fast")
	alice.Create(claim).Is(kit.Allowed)
	alice.Bind(claim, "theirs@").Is(reviewv1.ReasonCrossTenantVolume)

	const annotate = `{"metadata":{"annotations":{"volume.beta.kubernetes.io/storage-class":"slow"}}}`
	s.Refused(alice.Client.Status().Patch(t.Context(), claim.DeepCopy(), merge(s, annotate)), reviewv1.ReasonStorageClassForbidden)

	s.Refused(alice.Client.Patch(t.Context(), claim.DeepCopy(), merge(s, `{"spec":{"volumeName":"theirs@"},"status":{"phase":"Bound"}}`)), reviewv1.ReasonCrossTenantVolume)
	kit.Must(t, alice.Client.Status().Patch(t.Context(), claim, merge(s, `{"status":{"phase":"Bound"}}`)))
	alice.Bind(claim, "theirs@").Is(reviewv1.ReasonCrossTenantVolume)
}

func TestAClassGivenLaterIsJudged(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", "{}", "shop@")
	alice := s.As("alice")
	claim := s.Claim("shop@/data", "selector: {}")
	alice.Create(claim).Is(kit.Allowed)
	s.Tenant("solar@", "storageClasses: {allowed: [fast]}")
	alice.Await(s.Claim("shop@/new", ""), reviewv1.ReasonStorageClassRequired)

	// This is the update that the retroactive default makes.
	give := func(class string) kit.Outcome {
		return alice.Update(claim, func(c *corev1.PersistentVolumeClaim) { c.Spec.StorageClassName = &class })
	}
	alice.Update(claim, func(c *corev1.PersistentVolumeClaim) { c.Labels = map[string]string{"a": "b"} }).Is(kit.Allowed)
	give("slow").Is(reviewv1.ReasonStorageClassForbidden)
	give("fast").Is(kit.Allowed)
}

func TestSettledClaimsAreLeftAlone(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", "{}", "shop@")
	alice := s.As("alice")
	s.Volume("bound@", kit.Of("solar@"), "")
	bound := s.Claim("shop@/bound", "storageClassName: disk@, volumeName: bound@")
	alice.Create(bound).Is(kit.Allowed)
	s.WaitForBound(bound, "bound@")
	leaving := s.Claim("shop@/leaving", "storageClassName: other")
	leaving.Finalizers = []string{"example.com/hold"}
	alice.Create(leaving).Is(kit.Allowed)
	kit.Must(t, s.Client.Delete(t.Context(), leaving))

	s.Admin().Run("kubectl", "delete", "tenant", s.Text("solar@"))
	alice.Await(s.Claim("shop@/new", ""), reviewv1.ReasonTenantUnresolved)
	alice.Update(bound, func(c *corev1.PersistentVolumeClaim) { c.Labels = map[string]string{"a": "b"} }).Is(kit.Allowed)
	s.Reload(leaving)
	alice.Bind(leaving, "bound@").Is(reviewv1.ReasonTenantUnresolved)
	alice.Update(leaving, func(c *corev1.PersistentVolumeClaim) { c.Finalizers = nil }).Is(kit.Allowed)
}

func TestClaimsThatControllersMake(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", `storageClasses: {allowed: [fast]}
rules:
- audience: [{kind: ServiceAccount, name: "system:serviceaccount:kube-system:resource-claim-controller"}]
  enforce: {devices: {classes: [{exact: [bad]}]}}
- audience: [{kind: ServiceAccount, name: "system:serviceaccount:kube-system:statefulset-controller"}]
  enforce: {storage: {volumes: [{name: by-statefulset, selector: {}}]}}
- audience: [{kind: ServiceAccount, name: "system:serviceaccount:kube-system:ephemeral-volume-controller"}]
  enforce: {storage: {volumes: [{name: by-ephemeral, selector: {}}]}}`, "shop@")
	s.Volume("pv@", "", "")
	s.As("alice").Create(kit.TemplateOf(s.DeviceClaim("shop@/gpu", "bad"))).Is(kit.Allowed)
	const claim = "spec: {storageClassName: fast, volumeName: pv@, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
	s.Apply(fmt.Sprintf(`
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop@}
spec:
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: c, image: none}]}}
  volumeClaimTemplates: [{metadata: {name: data}, %[1]s}]
---
apiVersion: v1
kind: Pod
metadata: {name: job, namespace: shop@}
spec:
  containers: [{name: c, image: none}]
  volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {%[1]s}}}]
  resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]`, claim))
	kit.Contains(t, s.WaitForEvent("shop@", "db", "FailedCreate"), "by-statefulset")
	kit.Contains(t, s.WaitForEvent("shop@", "job", "FailedBinding"), "by-ephemeral")
	kit.Contains(t, s.WaitForEvent("shop@", "job", "FailedResourceClaimCreation"), "denied by rule 0")
}

func TestApplyingTwice(t *testing.T) {
	for _, flag := range []string{"--server-side=false", "--server-side=true"} {
		t.Run(flag, func(t *testing.T) {
			s := newScene(t)
			s.Tenant("solar@", "storageClasses: {default: disk@}\nrules: [{mutate: [{devices: {class: gpu}}]}]", "shop@")
			s.Volume("pv@", kit.Of("solar@"), "")
			named, devices := s.Claim("shop@/named", "volumeName: pv@"), s.DeviceClaim("shop@/gpu", "", "other|")
			objects := []engine.Object{
				named, devices, kit.TemplateOf(devices.DeepCopy()),
				s.Claim("shop@/defaulted", ""),
				s.Claim("shop@/selected", "selector: {matchLabels: {capsule.clastix.io/tenant: wind, tier: gold}}"),
				s.Claim("shop@/expressed", "selector: {matchExpressions: [{key: tier, operator: Exists}]}"),
			}
			for round := range 3 {
				var all string
				for _, object := range objects {
					object.SetLabels(map[string]string{"round": fmt.Sprint(round / 2)})
					all += "---\n" + manifest(t, object)
				}
				s.Admin().With(all).Run("kubectl", "apply", flag, "-f", "-")
				s.WaitForBound(named.DeepCopy(), "pv@")
			}
			changed := s.DeviceClaim("shop@/gpu", "", "another|")
			kit.Contains(t, s.Admin().With(manifest(t, changed)).Expect(1, "kubectl", "apply", flag, "-f", "-"), "immutable")
		})
	}
}

func TestSwitchingToServerSideApply(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", "storageClasses: {default: disk@}\nrules: [{mutate: [{devices: {class: gpu}}]}]", "shop@")
	devices := s.DeviceClaim("shop@/gpu", "", "other|")
	var all string
	for _, object := range []engine.Object{
		devices, kit.TemplateOf(devices.DeepCopy()),
		s.Claim("shop@/selected", "selector: {matchLabels: {tier: gold}}"),
		s.Claim("shop@/expressed", "selector: {matchExpressions: [{key: tier, operator: Exists}]}"),
	} {
		all += "---\n" + manifest(t, object)
	}
	for _, flags := range [][]string{nil, nil, {"--server-side"}, {"--server-side", "--field-manager=flux"}, nil, {"--server-side"}} {
		s.Admin().With(all).Run("kubectl", append([]string{"apply", "-f", "-"}, flags...)...)
	}
}

func TestADenialNamesItsCondition(t *testing.T) {
	s := newScene(t)
	const many = `conditions: [{name: many, expression: "size(object.spec.devices.requests) > 1"}]`
	s.Tenant("solar@", "rules: [{enforce: {"+many+", devices: {classes: [{exact: [gpu]}]}}}]", "shop@")
	s.Tenant("wind@", "rules: [{enforce: {action: allow, devices: {classes: [{exact: [cpu]}]}}}, {enforce: {action: allow, "+many+", devices: {classes: [{exact: [gpu]}]}}}]", "turbines@")
	for _, message := range []string{
		s.As("alice").Create(s.DeviceClaim("shop@/two", "gpu", "gpu")).Is(reviewv1.ReasonDeviceClassDeniedByRule).Message,
		s.As("alice").Create(s.DeviceClaim("turbines@/one", "gpu")).Is(reviewv1.ReasonDeviceClassNotAllowed).Message,
	} {
		kit.Contains(t, message, `condition "many"`)
		kit.Lacks(t, message, "claimcheck classes")
	}
}
