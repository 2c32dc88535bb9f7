package cli

import (
	"fmt"
	"slices"
	"testing"

	"github.com/claimcheck/claimcheck/test/kit"
)

// predictsApply holds check's verdicts to those that the claims get once the rest has been applied.
func predictsApply(s *kit.Scene, user, state, claims string, want map[string]string) {
	s.T.Helper()
	expect(s, bothWays(s, "check", "--policy-only", "--for", user, "-f", state, "-f", claims), want)
	s.Admin().Run("kubectl", "apply", "-f", state)
	expect(s, bothWays(s, "check", "--policy-only", "--for", user, "-f", claims), want)
}

func TestTheInputIsLaidOverTheCluster(t *testing.T) {
	s := kit.NewScene(t, env)
	s.Tenant("solar@", `deviceClasses: {matchLabels: {open: 'yes'}}
rules:
- enforce: {devices: {classes: [{selector: {matchLabels: {quarantined: 'yes'}}}]}}
- namespaceSelector: {matchLabels: {imports: 'yes'}}
  enforce: {action: allow, storage: {volumes: [{selector: {}}]}}
- enforce: {storage: {volumes: [{selector: {matchLabels: {quarantined: 'yes'}}}]}}
- enforce:
    conditions: [{expression: "volume.spec.persistentVolumeReclaimPolicy == 'Retain' && volume.spec.volumeMode == 'Filesystem' && volume.status.phase == 'Available'"}]
    storage: {volumes: [{selector: {matchLabels: {age: new}}}]}`)
	class := func(name, labels string) string {
		return fmt.Sprintf(`{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: %s, labels: {%s}}, spec: {}}`, name, labels)
	}
	namespace := func(name, labels string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {capsule.clastix.io/tenant: solar@, %s}}}`, name, labels)
	}
	volume := func(name, labels, more string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s, labels: {%s}},
  spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], csi: {driver: example.com, volumeHandle: h}, %s}}`, name, labels, more)
	}
	const open, imports, deleted = "open: 'yes'", "imports: 'yes'", "persistentVolumeReclaimPolicy: Delete"
	s.Admin().Run("kubectl", "apply", "-f", file(s, namespace("shop@", imports),
		class("marked@", open), class("closed@", open), class("opened@", ""), volume("marked@", "", ""), volume("reset@", "age: new", deleted)))
	s.Admin().Run("kubectl", "create", "-f", file(s, volume("deleted@", "age: new", deleted)))
	s.Admin().Run("kubectl", "label", s.Text("deviceclass/marked@"), s.Text("pv/marked@"), "quarantined=yes")

	predictsApply(s, "alice",
		file(s, class("marked@", open), class("closed@", ""), class("opened@", open),
			volume("marked@", "", ""), volume("new@", "age: new", ""), volume("deleted@", "age: new", ""), volume("reset@", "age: new", "")),
		file(s, s.DeviceClaim("shop@/marked-class", "marked@"), s.DeviceClaim("shop@/closed", "closed@"), s.DeviceClaim("shop@/opened", "opened@"),
			s.Claim("shop@/marked-volume", "volumeName: marked@"), s.Claim("shop@/defaulted", "volumeName: new@"),
			s.Claim("shop@/kept-field", "volumeName: deleted@"), s.Claim("shop@/dropped-field", "volumeName: reset@")),
		map[string]string{
			"marked-class": "DeviceClassDeniedByRule", "closed": "DeviceClassForbidden", "opened": "allowed",
			"marked-volume": "VolumeDeniedByRule", "defaulted": "VolumeDeniedByRule", "kept-field": "allowed", "dropped-field": "VolumeDeniedByRule",
		})
	s.Admin().Run("kubectl", "delete", "pv", "--wait=false", s.Text("marked@"), s.Text("reset@"), s.Text("new@"), s.Text("deleted@"))
}

func TestAManifestTakesNoTenantLabelAway(t *testing.T) {
	s := kit.NewScene(t, env)
	s.Tenant("solar@", "rules: [{enforce: {action: allow, storage: {volumes: [{selector: {}}]}}}]")
	s.Tenant("wind@", "owners: []", "farm@")
	namespace, volume := `{apiVersion: v1, kind: Namespace, metadata: {name: shop@, labels: {%s}}}`, s.NewVolume("pv@", kit.Of("wind@"), "farm@/data")
	volume.APIVersion, volume.Kind = "v1", "PersistentVolume"
	s.Admin().Run("kubectl", "apply", "-f", file(s, fmt.Sprintf(namespace, "capsule.clastix.io/tenant: solar@"), volume))
	volume.Labels = nil
	expect(s, bothWays(s, "check", "--policy-only", "--for", "alice", "-f", file(s, fmt.Sprintf(namespace, ""), volume, s.Claim("shop@/data", "volumeName: pv@"))),
		map[string]string{"data": "CrossTenantVolume"})
}

func TestAnEditedTenantKeepsItsStatus(t *testing.T) {
	s := kit.NewScene(t, env)
	s.Tenant("solar@", "owners: []", "shop@")
	s.Admin().Run("kubectl", "patch", "tenant", s.Text("solar@"), "--subresource=status", "--type=merge", "-p", `{"status":{"owners":[{"kind":"User","name":"carol"}]}}`)
	s.Create(kit.TemplateOf(s.DeviceClaim("shop@/old", "gpu")))
	edit := file(s, s.TenantManifest("solar@", "rules: [{audience: [{kind: Custom, name: TenantOwner}], enforce: {devices: {classes: [{exact: [gpu]}]}}}]"))
	expect(s, bothWays(s, "diff", "--for", "carol", "-f", edit), map[string]string{"old": "DeviceClassDeniedByRule"})
	predictsApply(s, "carol", edit, file(s, s.DeviceClaim("shop@/new", "gpu")), map[string]string{"new": "DeviceClassDeniedByRule"})
	expect(s, bothWays(s, "diff", "--for", "carol", "-f", edit), nil)
}

func TestAnOwnerWhoLeavesTheSpecLeavesTheStatus(t *testing.T) {
	const rules = "rules: [{enforce: {devices: {classes: [{exp: .*}]}}}, {audience: [{kind: Custom, name: TenantOwner}], enforce: {action: allow, devices: {classes: [{exp: .*}]}}}]"
	s := kit.NewScene(t, env)
	s.Tenant("solar@", "owners: [{kind: User, name: alice}]", "shop@")
	s.Create(kit.TemplateOf(s.DeviceClaim("shop@/gpu", "any")))
	s.Admin().Run("kubectl", "patch", "tenant", s.Text("solar@"), "--subresource=status", "--type=merge", "-p",
		`{"status":{"owners":[{"kind":"User","name":"alice"},{"kind":"Group","name":"system:serviceaccounts"}]}}`)
	s.Tenant("solar@", "owners: [{kind: User, name: alice}]\n"+rules)
	results := bothWays(s, "diff", "--for", "alice", "-f", file(s, s.TenantManifest("solar@", rules)))
	// A changed audience also counts as widening, for whatever classes other tests have left.
	results = slices.DeleteFunc(results, func(result kit.Result) bool { return result.Outcome == "widened" })
	expect(s, results, map[string]string{"gpu": "DeviceClassDeniedByRule"})
}

func TestWhatEachNewPodClaimsAgain(t *testing.T) {
	s := kit.NewScene(t, env)
	s.Tenant("solar@", "storageClasses: {allowed: [fast]}", "shop@")
	s.Create(s.Claim("shop@/db-0-tmp", "storageClassName: fast"))
	expect(s, bothWays(s, "check", "--policy-only", "--for", "alice", "-n", s.Text("shop@"), "-f",
		file(s, `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {template: {spec: `+ephemeral+`}}}`)),
		map[string]string{"db-0-tmp": "StorageClassForbidden"})

	user := file(s, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: ml}, spec: {template: {spec: {resourceClaims: [{name: a, resourceClaimTemplateName: gpu}]}}}}`)
	check := []string{"claimcheck", "check", "--policy-only", "-n", s.Text("shop@"), "-f", user}
	kit.Contains(t, s.Admin().Run("kubectl", check...), "not checked", `Deployment/ml: its Pods get claims from ResourceClaimTemplate "gpu"`)
	kit.Lacks(t, s.Admin().Run("kubectl", append(check, "-f", file(s, kit.TemplateOf(s.DeviceClaim("/gpu", "any"))))...), "not checked")
}
