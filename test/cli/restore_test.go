package cli

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/claimcheck/claimcheck/internal/kinds"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
	"github.com/claimcheck/claimcheck/test/kit"
)

// backUp returns a backup of shop@ with one claim for each method that needs a CSI driver or a
// node agent. The volumes' labels say that they are another Tenant's, which must not matter.
func backUp(s *kit.Scene) string {
	b := kit.NewBackup(s.T)
	b.Add(&corev1.Namespace{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: s.Meta("shop@", kit.Of("solar@"))})
	var infos []string
	for name, method := range map[string]string{
		"files": `"PodVolumeBackup"`, "snapshot": `"CSISnapshot"`, "moved": `"CSISnapshot","snapshotDataMoved":true`,
	} {
		volume := s.NewVolume(name+"@", kit.Of("wind@"), "shop@/"+name)
		volume.APIVersion, volume.Kind = "v1", "PersistentVolume"
		b.Add(volume, s.Claim("shop@/"+name, "storageClassName: disk@, volumeName: "+volume.Name))
		infos = append(infos, fmt.Sprintf(`{"pvName":%q,"backupMethod":%s}`, volume.Name, method))
	}
	return b.Write(strings.Join(infos, ","))
}

func velero(s *kit.Scene) *kit.Caller {
	return s.As("system:serviceaccount:velero@:velero", "system:serviceaccounts", "system:serviceaccounts:velero@")
}

// stage replays the data mover up to the hand-off, and returns the target claim and the volume.
func stage(s *kit.Scene, namespace, restoreName string) (*corev1.PersistentVolumeClaim, *corev1.PersistentVolume) {
	target := s.Claim(namespace+"/moved-"+restoreName, "storageClassName: disk@, selector: {matchLabels: {velero.io/dynamic-pv-restore: "+restoreName+"}}")
	temporary := s.Claim("velero@/"+restoreName+"-b4x9z", "storageClassName: disk@")
	velero(s).Create(target).Is(kit.Allowed)
	velero(s).Create(temporary).Is(kit.Allowed)
	volume := s.Provision(temporary, "pvc@-"+restoreName)
	s.Release(temporary, volume)
	s.Reload(target)
	return target, volume
}

func TestDataMoverHandoff(t *testing.T) {
	s := kit.NewScene(t, env)
	s.Tenant("solar@", "storageClasses: {allowed: [disk@]}", "blog@")
	s.Namespace("velero@", "")
	s.StorageClass("disk@", "")
	preflight := []string{"restore", "--backup", backUp(s), "--velero-namespace", s.Text("velero@")}
	results := expect(s, bothWays(s, preflight...), map[string]string{"files": "allowed", "snapshot": "allowed", "moved": "VolumeNotGranted"})
	kit.Contains(t, fmt.Sprint(results), "file-system backup", "CSI snapshot", "data mover")

	// Velero's own requests, for each method.
	s.Namespace("shop@", kit.Of("solar@"))
	for name, source := range map[string]string{"replayed-files": "", "replayed-snapshot": ", dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: s}"} {
		claim := s.Claim("shop@/"+name, "storageClassName: disk@"+source)
		velero(s).Create(claim).Is(kit.Allowed)
		s.Provision(claim, name+"@")
	}
	target, volume := stage(s, "shop@", "first")
	velero(s).Bind(target, volume.Name).Is(reviewv1.ReasonVolumeNotGranted)

	s.Tenant("solar@", "storageClasses: {allowed: [disk@]}\nrules:\n"+results["moved"].Fix)
	expect(s, bothWays(s, append(preflight, "--restore-name", "any-other")...), map[string]string{"files": "allowed", "snapshot": "allowed", "moved": "allowed"})

	// The rule grants nothing beyond that.
	s.As("alice").Bind(target, volume.Name).Is(reviewv1.ReasonVolumeNotGranted)
	velero(s).Bind(target, s.Volume("unstaged@", "", "elsewhere/a").Name).Is(reviewv1.ReasonVolumeNotGranted)
	velero(s).Create(s.Claim("shop@/direct", "storageClassName: disk@, volumeName: "+volume.Name)).Is(reviewv1.ReasonVolumeNotGranted)
	elsewhere, _ := stage(s, "blog@", "second")
	velero(s).Bind(elsewhere, volume.Name).Is(reviewv1.ReasonVolumeNotGranted)

	velero(s).Bind(target, volume.Name).Is(kit.Allowed)
	kit.Must(t, s.Patch(volume, `{"metadata":{"labels":{"velero.io/dynamic-pv-restore":"first"}},
		"spec":{"claimRef":{"namespace":"shop@","name":"moved-first","uid":null,"resourceVersion":null}}}`))
	s.WaitForBound(target, volume.Name)
	s.WaitForOwner(volume, "solar@")
}

func TestPreflightOffline(t *testing.T) {
	s, offline := kit.NewScene(t, env), kit.Shell{T: t}
	b := kit.NewBackup(t)
	volume := s.NewVolume("kept", kit.Of("wind"), "shop@/kept")
	volume.APIVersion, volume.Kind = "v1", "PersistentVolume"
	b.Add(volume, s.Claim("shop@/kept", "storageClassName: old, volumeName: kept"), s.DeviceClaim("lab/gpu", "wind-gpu"))
	folder := b.Write("")
	restore := func(status int, args ...string) string {
		return offline.Expect(status, "kubectl", append([]string{"claimcheck", "restore", "--backup", folder, "--state", kit.Path("artifacts/examples/cluster.yaml")}, args...)...)
	}
	mapTo := func(class string) string {
		return file(s, `{apiVersion: v1, kind: ConfigMap, data: {old: `+class+`},
  metadata: {name: c, namespace: velero, labels: {velero.io/plugin-config: "", velero.io/change-storage-class: RestoreItemAction}}}`)
	}
	intoSolar := s.Text("--namespace-mappings=shop@:shop,lab:shop")
	kit.Contains(t, restore(1, intoSolar), "StorageClassForbidden", "DeviceClassNotAllowed")
	crossed := restore(1, intoSolar, "--state", mapTo("standard"), "--exclude-namespaces", "l*")
	kit.Contains(t, crossed, "CrossTenantVolume", "1 claim in backup nightly")
	kit.Lacks(t, crossed, "fix:")
	kit.Contains(t, restore(1, "--state", mapTo("absent")), "MappedClassNotFound")
	kit.Contains(t, restore(1), "VolumeGuarded")
	kit.Contains(t, restore(0, "--include-namespaces", "lab", "--policy-only"), "1 allowed", "resource modifiers")
	kit.Contains(t, restore(2, "--include-namespaces", "lba"), `no namespace "lba"`)
	kit.Contains(t, restore(2, "--namespace-mappings", "lab=shop"), "source:target")

	// OADP's NonAdminRestore puts the namespace at the start of the restore's name.
	nonAdmin := []string{"restore", "--backup", backUp(s), "--velero-namespace", "openshift-adp", s.Text("--namespace-mappings=shop@:shop"), "--state", kit.Path("artifacts/examples/policies/restore")}
	for name, want := range map[string]string{"shop-nightly-7f3a": "allowed", "nightly": "VolumeNotGranted"} {
		expect(s, offline.Results(append(nonAdmin, "--restore-name", name)...), map[string]string{"files": "allowed", "snapshot": "allowed", "moved": want})
	}
}

func TestANonAdminRestoreOfALongNamespace(t *testing.T) {
	s, offline := kit.NewScene(t, env), kit.Shell{T: t}
	for _, namespace := range []string{"shop", strings.Repeat("n", 25), strings.Repeat("n", 26), strings.Repeat("n", 63)} {
		state := file(s, "{apiVersion: v1, kind: Namespace, metadata: {name: "+namespace+", labels: {capsule.clastix.io/tenant: solar, storage-profile: restore}}}")
		results := offline.Results("restore", "--backup", backUp(s), "--non-admin-restore", "monday-morning", s.Text("--namespace-mappings=shop@:"+namespace),
			"--state", kit.Path("artifacts/examples/policies/restore/tenant.yaml"), "--state", state)
		expect(s, results, map[string]string{"files": "allowed", "snapshot": "allowed", "moved": "allowed"})
	}
}

func parseAs(s *kit.Scene, kind *kinds.Kind, text string) engine.Object {
	object := kind.New()
	kit.Must(s.T, yaml.UnmarshalStrict([]byte(s.Text(text)), object))
	return object
}

func TestTheWholeRestoreCounts(t *testing.T) {
	s := kit.NewScene(t, env)
	shopWithQuota(s, "persistentvolumeclaims: 10")
	b := kit.NewBackup(t)
	b.Add(
		s.Claim("shop@/data-db-0", "storageClassName: disk@"), s.Claim("shop@/lost", "storageClassName: gone"),
		parseAs(s, kinds.StatefulSet, statefulSet(3, "1Gi")),
		parseAs(s, kinds.ResourceQuota, "{apiVersion: v1, kind: ResourceQuota, metadata: {name: brought, namespace: shop@}, spec: {hard: {requests.storage: 3Gi}}}"),
		parseAs(s, kinds.LimitRange, "{apiVersion: v1, kind: LimitRange, metadata: {name: l, namespace: shop@, labels: {part: limits}}, spec: {limits: [{type: PersistentVolumeClaim, min: {storage: 1Mi}}]}}"),
	)
	preflight := []string{"restore", "--backup", b.Write("")}
	expectFates(s, bothWays(s, preflight...), map[string]string{"data-db-0": "Provisioned", "lost": "ClassNotFound", "data-db-1": "Provisioned", "data-db-2": "QuotaExceeded"})
	kit.Contains(t, s.Admin().Expect(1, "kubectl", append([]string{"claimcheck"}, preflight...)...), "brought: requests.storage: 0 used, 3Gi added, 3Gi allowed; 1Gi more refused")
	expectFates(s, bothWays(s, append(preflight, "--exclude-resources", "quota,pvc")...), map[string]string{"data-db-0": "Provisioned"})
	expectFates(s, bothWays(s, append(preflight, "--include-resources", "persistentvolumeclaims")...), map[string]string{"data-db-0": "Provisioned", "lost": "ClassNotFound"})
	expectFates(s, bothWays(s, append(preflight, "-l", "part=limits")...), map[string]string{})
}

func TestTheDataMoversOwnNeeds(t *testing.T) {
	s := kit.NewScene(t, env)
	withEveryKind(s)
	s.Namespace("shop@", "")
	s.Namespace("velero@", "")
	s.Disks(kit.Provisioner, storagev1.VolumeBindingWaitForFirstConsumer)
	s.Apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: velero@}, spec: {hard: {persistentvolumeclaims: 2}}}")
	b := kit.NewBackup(t)
	var infos []string
	for _, name := range []string{"a-used", "b-idle", "c-third"} {
		b.Add(s.Claim("shop@/"+name, "storageClassName: disk@, volumeName: "+name))
		infos = append(infos, fmt.Sprintf(`{"pvName":%q,"backupMethod":"CSISnapshot","snapshotDataMoved":true}`, name))
	}
	b.Add(parseAs(s, kinds.Pod, `{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: shop@, labels: {app: a}},
  spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: a-used}}]}}`))
	preflight := []string{"restore", "--backup", b.Write(strings.Join(infos, ",")), "--velero-namespace", s.Text("velero@")}
	expectFates(s, bothWays(s, preflight...), map[string]string{"a-used": "Provisioned", "b-idle": "NoConsumer", "c-third": "QuotaExceeded"})
	expectFates(s, bothWays(s, append(preflight, "--or-selector", "app=b or app=a")...), map[string]string{"a-used": "Provisioned"})
	expectFates(s, bothWays(s, append(preflight, "--restore-volumes=false")...), map[string]string{"a-used": "Provisioned", "b-idle": "Provisioned", "c-third": "Provisioned"})

	// There may be room for the temporary claim later, but the hand-off stays refused.
	s.Tenant("solar@", "{}", "ours@")
	expectFates(s, bothWays(s, append(preflight, "--namespace-mappings", s.Text("shop@:ours@"))...),
		map[string]string{"a-used": "VolumeNotGranted", "b-idle": "VolumeNotGranted", "c-third": "VolumeNotGranted"})
}

func TestWhoMayCreateANamespaceBesideCapsule(t *testing.T) {
	s, offline := kit.NewScene(t, env), kit.Shell{T: t}
	tenant := s.TenantManifest("solar@", "owners: [{kind: User, name: alice}]")
	capsule := func(administrator string) string {
		return "{apiVersion: capsule.clastix.io/v1beta2, kind: CapsuleConfiguration, metadata: {name: default}, spec: {administrators: [" + administrator + "]}}"
	}
	restore := func(state ...any) string {
		output, _ := offline.Try("kubectl", "claimcheck", "restore", "--backup", backUp(s), "--state", file(s, state...))
		return output
	}
	refused := restore(tenant, capsule(""))
	kit.Contains(t, refused, "RefusedByCluster", "spec.administrators", "its namespace cannot be created")
	kit.Lacks(t, refused, "ALLOWED")
	kit.Lacks(t, restore(tenant)+restore(tenant, capsule("{kind: ServiceAccount, name: 'system:serviceaccount:velero:velero'}")), "RefusedByCluster")

	app := file(s, "{apiVersion: v1, kind: Namespace, metadata: {name: shop@, labels: {capsule.clastix.io/tenant: solar@}}}", s.Claim("shop@/data", ""))
	offline.Run("kubectl", "claimcheck", "check", "-f", app, "--state", file(s, tenant, capsule("")), "--for", "alice")
	kit.Contains(t, offline.Expect(1, "kubectl", "claimcheck", "check", "-f", app, "--state", file(s, tenant, capsule("")), "--for", "ci"), "RefusedByCluster")

	// For the caller, the cluster itself is asked.
	s.Apply(tenant)
	s.Apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: capsule@}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [namespaces], resourceNames: [shop@]}]},
  validations: [{expression: "false", message: only tenant owners}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: capsule@}, spec: {policyName: capsule@, validationActions: [Deny]}}`)
	kit.Eventually(t, func() error {
		output, _ := s.Admin().Try("kubectl", "claimcheck", "check", "-f", app)
		return kit.Find(output, "only tenant owners; have an owner")
	})
}
