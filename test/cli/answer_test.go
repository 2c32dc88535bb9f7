package cli

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/claimcheck/claimcheck/test/kit"
)

// withEveryKind lets a dump show that an object is absent, and was not merely left out.
func withEveryKind(s *kit.Scene) {
	s.Namespace("sample@", "")
	s.ServeSnapshots()
	s.Snapshot("sample@", "sample", "{}")
	s.GPUNode("sample@", "sample", 0)
	s.DeviceClass("sample@", "")
	s.StorageClass("sample@", "")
	s.Volume("sample@", "", "sample@/none")
	s.Create(s.Claim("sample@/sample", "storageClassName: absent"))
}

func expectFates(s *kit.Scene, results []kit.Result, want map[string]string) {
	s.T.Helper()
	if got := kit.Fates(results); !maps.Equal(got, want) {
		s.T.Errorf("got  %v\nwant %v\n%+v", got, want, results)
	}
}

// shopWithQuota returns a shell for a user who may edit the namespace "shop@", and nothing else.
func shopWithQuota(s *kit.Scene, hard string) kit.Shell {
	withEveryKind(s)
	s.Tenant("solar@", "{}", "shop@")
	s.StorageClass("disk@", "")
	s.Apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: shop@}, spec: {hard: {` + hard + `}}}`)
	kit.Eventually(s.T, func() error {
		return kit.Find(s.Admin().Run("kubectl", "get", "quota", "-n", s.Text("shop@"), "-o", "jsonpath={.items[0].status.used}"), `"0"`)
	})
	return userWithRole(s, "editor@", "edit")
}

func userWithRole(s *kit.Scene, name, role string) kit.Shell {
	kubeconfig, err := s.AddUser(s.Text(name))
	kit.Must(s.T, err)
	s.Admin().Run("kubectl", "create", "rolebinding", s.Text(name), "-n", s.Text("shop@"), "--clusterrole", role, "--user", s.Text(name))
	user := kit.Shell{T: s.T, Kubeconfig: kubeconfig}
	kit.Eventually(s.T, func() error {
		output, _ := user.Try("kubectl", "auth", "can-i", "-n", s.Text("shop@"), "create", "claimsetreviews")
		return kit.Find(output, "yes")
	})
	return user
}

func podTemplate(spec string) string {
	return `selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: none}], ` + spec + `}}`
}

func statefulSet(replicas int, size string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: shop@}, spec: {replicas: %d, podManagementPolicy: Parallel, %s,
  volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: disk@, accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}]}}`, replicas, podTemplate(""), size)
}

func TestEveryReplicaCounts(t *testing.T) {
	s := kit.NewScene(t, env)
	editor := shopWithQuota(s, "requests.storage: 500Gi")
	results := bothWays(s, "check", "-f", file(s, statefulSet(2_000_000_000, "1Gi")))
	expectFates(s, results, map[string]string{"data-db-0": "Provisioned", "data-db-500": "QuotaExceeded"})
	if results[0].Replicas != 500 || results[1].Replicas != 2_000_000_000-500 {
		t.Errorf("the replicas are miscounted: %+v", results)
	}

	app := file(s, statefulSet(3, "200Gi"))
	kit.Contains(t, editor.Expect(1, "kubectl", "claimcheck", "check", "-f", app), "requests.storage: 0 used, 400Gi added, 500Gi allowed; 200Gi more refused", "3 claims: 2 allowed, 1 denied.")
	editor.Run("kubectl", "claimcheck", "check", "-f", app, "--policy-only")
	editor.Run("kubectl", "apply", "-f", app)
	kit.Contains(t, s.WaitForEvent("shop@", "db", "FailedCreate"), "exceeded quota")

	// The claims that exist count once, and their templates cannot change.
	kit.Eventually(t, func() error {
		output, _ := editor.Try("kubectl", "claimcheck", "why", "sts/db", "-n", s.Text("shop@"))
		return kit.Find(output, "400Gi used, 0 added, 500Gi allowed; 200Gi more refused")
	})
	changed := file(s, statefulSet(3, "50Gi"))
	if fates := kit.Fates(bothWays(s, "check", "-f", changed)); fates["db"] != "Invalid" {
		t.Errorf("got %v", fates)
	}
	kit.Contains(t, editor.Expect(1, "kubectl", "apply", "-f", changed), "Forbidden")
}

func TestTheInputsLimitsCount(t *testing.T) {
	s := kit.NewScene(t, env)
	shopWithQuota(s, "requests.storage: 2Gi")
	s.Create(s.Claim("shop@/stored", "storageClassName: disk@"))
	large := s.Claim("shop@/large", "storageClassName: disk@")
	large.Spec.Resources.Requests = *kit.Parse[corev1.ResourceList](t, "storage: 9Gi")
	clone := s.Claim("shop@/clone", "storageClassName: disk@, dataSource: {kind: PersistentVolumeClaim, name: origin}")
	expectFates(s, bothWays(s, "check", "-n", s.Text("shop@"), "-f", file(s,
		`{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {requests.storage: 1Ti, persistentvolumeclaims: 3}}}`,
		`{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 5Gi}}]}}`,
		large, clone, s.Claim("shop@/origin", "storageClassName: disk@"), s.Claim("shop@/fourth", "storageClassName: disk@"),
		`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: bare}}`,
	)), map[string]string{"large": "LimitRangeViolated", "clone": "Provisioned", "origin": "Provisioned", "fourth": "QuotaExceeded", "bare": "Invalid"})

	// Whoever may ask at all may assume these two.
	limited := file(s, s.Claim("shop@/next", "storageClassName: disk@"), `{apiVersion: v1, kind: ResourceQuota, metadata: {name: new, namespace: shop@}, spec: {hard: {persistentvolumeclaims: 1}}}`)
	output := userWithRole(s, "reader@", "claimcheck-review").Expect(1, "kubectl", "claimcheck", "check", "-f", limited)
	kit.Contains(t, output, "exceeded quota: new")
	kit.Lacks(t, output, `"inspect"`)

	// Applying removes only the limits that an earlier manifest had.
	s.Admin().Run("kubectl", "create", "quota", "by-hand", "-n", s.Text("shop@"), "--hard", "persistentvolumeclaims=1")
	expectFates(s, bothWays(s, "check", "-f", file(s, s.Claim("shop@/next", "storageClassName: disk@"),
		`{apiVersion: v1, kind: ResourceQuota, metadata: {name: by-hand, namespace: shop@}, spec: {hard: {requests.storage: 1Ti}}}`)), map[string]string{"next": "QuotaExceeded"})
}

func TestAClaimCountsOnce(t *testing.T) {
	s := kit.NewScene(t, env)
	editor := shopWithQuota(s, "persistentvolumeclaims: 2")
	// The group is missing, so Kubernetes drops this data source.
	restored := s.Claim("shop@/data-db-0", "storageClassName: disk@, dataSource: {kind: VolumeSnapshot, name: nightly}")
	app := file(s, restored, statefulSet(2, "1Gi"))
	expectFates(s, bothWays(s, "check", "-f", app), map[string]string{"data-db-0": "DataSourceIgnored", "data-db-1": "Provisioned"})
	kit.Contains(t, editor.Expect(1, "kubectl", "claimcheck", "check", "-f", app), "EMPTY", "2 claims: 1 allowed, 1 empty.")
	expectFates(s, bothWays(s, "check", "-f", file(s, restored, s.Claim("shop@/data-db-0", "storageClassName: other"))), map[string]string{"data-db-0": "Invalid"})
	editor.Run("kubectl", "apply", "-f", app)
	kit.Eventually(t, func() error {
		output, _ := editor.Try("kubectl", "claimcheck", "check", "-f", app)
		return kit.Find(output, "2 claims: 2 allowed.")
	})
	editor.Run("kubectl", "apply", "-f", app)
}

func TestACloneOfAStuckClaimIsNotReady(t *testing.T) {
	s := kit.NewScene(t, env)
	shopWithQuota(s, "persistentvolumeclaims: 5")
	clone := s.Claim("shop@/clone", "storageClassName: disk@, dataSource: {kind: PersistentVolumeClaim, name: origin}")
	expectFates(s, bothWays(s, "check", "-f", file(s, s.Claim("shop@/origin", "storageClassName: absent"), clone)),
		map[string]string{"origin": "ClassNotFound", "clone": "DataSourceNotReady"})
}

func TestAClaimInTheStateTakesTheDefaultNamespaceToo(t *testing.T) {
	s := kit.NewScene(t, env)
	claim := file(s, s.Claim("/data", "storageClassName: premium"))
	kit.Contains(t, kit.Shell{T: t}.Run("kubectl", "claimcheck", "check", "-n", "shop", "-f", claim, "--state", claim, "--state", kit.Path("artifacts/examples/cluster.yaml")), "it exists")
}

func TestAStateThatLacksTheClaimsOfItsQuotaSaysSo(t *testing.T) {
	s := kit.NewScene(t, env)
	state := file(s, "{apiVersion: v1, kind: Namespace, metadata: {name: a}}",
		"{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {persistentvolumeclaims: 1}}, status: {used: {persistentvolumeclaims: 1}}}")
	kit.Contains(t, kit.Shell{T: t}.Expect(1, "kubectl", "claimcheck", "check", "-n", "a", "-f", file(s, s.Claim("/data", "")), "--state", state), "counted twice")
}

func TestARollOutGivesTheOldClaimsQuotaBack(t *testing.T) {
	s := kit.NewScene(t, env)
	editor := shopWithQuota(s, "requests.storage: 13Gi")
	scratch := func(replicas int, size string) string {
		return file(s, fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: web, namespace: shop@}, spec: {replicas: %d, podManagementPolicy: Parallel, %s}}`, replicas, podTemplate(
			"volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: disk@, accessModes: [ReadWriteOnce], resources: {requests: {storage: "+size+"}}}}}}]")))
	}
	editor.Run("kubectl", "apply", "-f", scratch(2, "6Gi"))
	kit.Eventually(t, func() error {
		output, _ := editor.Try("kubectl", "claimcheck", "check", "-f", scratch(3, "6Gi"))
		return kit.Find(output, "12Gi used, 0 added, 13Gi allowed; 6Gi more refused")
	})
	editor.Run("kubectl", "claimcheck", "check", "-f", scratch(2, "6Gi"))
	editor.Run("kubectl", "claimcheck", "check", "-f", scratch(4, "3Gi"))
	expectFates(s, bothWays(s, "check", "-f", scratch(2, "9Gi")), map[string]string{"web-1-tmp": "QuotaExceeded"})
}

func TestAStuckClaimFailsUntilItsVolumeIsFreed(t *testing.T) {
	s := kit.NewScene(t, env)
	editor := shopWithQuota(s, "requests.storage: 1Ti")
	volume := s.Volume("pv@", kit.Of("solar@"), "")
	first, second := s.Claim("shop@/first", "storageClassName: disk@, volumeName: pv@"), s.Claim("shop@/second", "storageClassName: disk@, volumeName: pv@")
	app := file(s, second)
	s.Create(first)
	s.WaitForBound(first, "pv@")
	s.Release(first, volume)

	check := []string{"claimcheck", "check", "-f", app}
	kit.Contains(t, editor.Expect(1, "kubectl", check...), "STUCK", "VolumeReleased", "1 claim: 1 stuck.")
	kit.Contains(t, editor.Expect(1, "kubectl", append(check, "-o", "junit")...), `<failure message="VolumeReleased">`)
	kit.Contains(t, editor.Run("kubectl", append(check, "--fail-on", "denied", "-o", "github")...), "::warning", "stuck VolumeReleased")
	kit.Contains(t, editor.Expect(2, "kubectl", append(check, "--fail-on", "never")...), "denied, stuck, unchecked")

	editor.Run("kubectl", "apply", "-f", app)
	results := editor.Results("why", "pvc", "second", "-n", s.Text("shop@"))
	_, command, _ := strings.Cut(results[0].Outlook.Message, "free it for this one: ")
	s.Admin().Run("sh", "-c", command)
	s.WaitForBound(second, "pv@")
	kit.Contains(t, editor.Run("kubectl", "claimcheck", "why", "pvc/second", "-n", s.Text("shop@")), "it is Bound")
}

func TestWhatTheFilesLeaveOutIsUnknown(t *testing.T) {
	offline := kit.Shell{T: t}
	check := []string{"claimcheck", "check", "-n", "shop", "--state", kit.Path("artifacts/examples/cluster.yaml"), "-f", "-"}
	s := kit.NewScene(t, env)
	app := kit.Read(t, file(s, s.DeviceClaim("/gpu", "solar-gpu")))
	kit.Contains(t, offline.With(app).Run("kubectl", check...), "outlook unknown", "add resourceslices")
	offline.With(app).Expect(1, "kubectl", append(check, "--fail-on", "unchecked")...)
}

func TestTheClustersOtherPoliciesAreAsked(t *testing.T) {
	s := kit.NewScene(t, env)
	editor := shopWithQuota(s, "persistentvolumeclaims: 1")
	s.Apply(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: names@}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [persistentvolumeclaims]}]}
  validations: [{expression: "object.metadata.name != 'scratch@'", message: no scratch space here}]
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: names@}, spec: {policyName: names@, validationActions: [Deny]}}`)
	app := file(s, s.Claim("shop@/scratch@", "storageClassName: disk@"), s.Claim("shop@/data", "storageClassName: disk@"))
	kit.Eventually(t, func() error {
		output, _ := editor.Try("kubectl", "claimcheck", "check", "-f", app)
		return kit.Find(output, "no scratch space here")
	})
	// The refused claim leaves the quota to the next.
	expectFates(s, editor.Results("check", "-f", app), map[string]string{s.Text("scratch@"): "RefusedByCluster", "data": "Provisioned"})

	unasked := map[string]string{s.Text("scratch@"): "Provisioned", "data": "QuotaExceeded"}
	expectFates(s, editor.Results("check", "-f", app, "--server-dry-run=false"), unasked)
	reader := userWithRole(s, "reader@", "claimcheck-review")
	expectFates(s, reader.Results("check", "-f", app), unasked)
	kit.Contains(t, reader.Expect(1, "kubectl", "claimcheck", "check", "-f", app), "no server-side dry run was made")
}

func TestWhyAWorkloadWaits(t *testing.T) {
	s := kit.NewScene(t, env)
	editor := shopWithQuota(s, "gpu@.deviceclass.resource.k8s.io/devices: 3")
	s.DriverClass("gpu@")
	s.GPUNode("node@", "a", 2)
	deployment := func(replicas int) string {
		return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: ml, namespace: shop@}, spec: {replicas: %d, %s}}`,
			replicas, podTemplate("resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]"))
	}
	template := kit.TemplateOf(s.DeviceClaim("shop@/gpu", "gpu@"))
	for replicas, fate := range map[int]string{2: "DevicesAvailable", 3: "DevicesInUse", 4: "QuotaExceeded"} {
		expectFates(s, bothWays(s, "check", "-f", file(s, template, deployment(replicas))), map[string]string{"gpu": fate})
	}

	tooMany := []string{"claimcheck", "check", "-f", file(s, template, deployment(3))}
	editor.Run("kubectl", tooMany...)
	kit.Contains(t, editor.Expect(1, "kubectl", append(tooMany, "--fail-on", "waiting")...), "WAITING")
	s.Admin().Run("kubectl", "cordon", s.Text("node@"))
	expectFates(s, bothWays(s, "check", "-f", file(s, template, deployment(1))), map[string]string{"gpu": "DevicesInUse"})
	s.Admin().Run("kubectl", "uncordon", s.Text("node@"))

	why := func(target string) []string { return []string{"why", target, "-n", s.Text("shop@")} }
	editor.Run("kubectl", "apply", "-f", file(s, deployment(4)))
	expectFates(s, bothWays(s, why("deployment.apps/ml")...), map[string]string{"gpu": "ClaimMissing"})

	// No Deployment controller runs here, so the test makes its Pods.
	for i := range 4 {
		s.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: ml-%d, namespace: shop@, labels: {app: a}},
  spec: {containers: [{name: c, image: none}], resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]}}`, i))
	}
	kit.Contains(t, editor.Expect(1, "kubectl-claimcheck", why("deploy/ml")...), "1 claim of Deployment/ml: 1 missing.")
	s.Create(template.DeepCopy())
	kit.Eventually(t, func() error {
		counts := map[string]int{}
		for _, fate := range kit.Fates(editor.Results(why("deploy/ml")...)) {
			counts[fate]++
		}
		return kit.Find(fmt.Sprint(counts), "map[DevicesInUse:1 InPlace:2 QuotaExceeded:1]")
	})

	kit.Contains(t, editor.Run("kubectl", "claimcheck", "check", "-f", file(s, template, deployment(4))), "1 claim: 1 allowed.")

	// The old Pods' three devices go to the new ones.
	larger := kit.TemplateOf(s.DeviceClaim("shop@/larger", "gpu@", "gpu@"))
	for replicas, fate := range map[int]string{1: "DevicesInUse", 2: "QuotaExceeded"} {
		moved := strings.Replace(deployment(replicas), "TemplateName: gpu", "TemplateName: larger", 1)
		expectFates(s, bothWays(s, "check", "-f", file(s, larger, moved)), map[string]string{"larger": fate})
	}

	s.Create(s.Claim("shop@/pending", "storageClassName: absent"))
	s.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop@}, spec: {containers: [{name: c, image: none}],
  volumes: [{name: a, persistentVolumeClaim: {claimName: pending}}, {name: b, persistentVolumeClaim: {claimName: typo}}]}}`)
	expectFates(s, bothWays(s, why("pod/web")...), map[string]string{"pending": "ClassNotFound", "typo": "ClaimMissing"})
	kit.Contains(t, editor.Expect(1, "kubectl-claimcheck", why("pod/web")...), "2 claims of Pod/web: 1 stuck, 1 missing.")
	kit.Contains(t, editor.Expect(2, "kubectl-claimcheck", why("pod/absent")...), `has no Pod "absent"`)
	kit.Contains(t, editor.Expect(2, "kubectl-claimcheck", why("secret/a")...), "use one of persistentvolumeclaim")
}

func TestWhyLeavesAStatefulSetsClaimToIt(t *testing.T) {
	pod := kit.WriteFile(t, "pod.yaml", `{apiVersion: v1, kind: Pod, spec: {volumes: [{name: a, persistentVolumeClaim: {claimName: data-db-0}}]},
  metadata: {name: db-0, namespace: shop, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: a, controller: true}]}}`)
	output := kit.Shell{T: t}.Expect(1, "kubectl-claimcheck", "why", "pod/db-0", "-n", "shop", "--state", pod, "--state", kit.Path("artifacts/examples/cluster.yaml"))
	kit.Contains(t, output, "why statefulset/db")
}
