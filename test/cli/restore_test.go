package cli

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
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
	kit.Contains(t, restore(0), "the binding guard keeps")
	kit.Contains(t, restore(0, "--include-namespaces", "lab"), "1 allowed", "resource modifiers")
	kit.Contains(t, restore(2, "--include-namespaces", "lba"), `no namespace "lba"`)
	kit.Contains(t, restore(2, "--namespace-mappings", "lab=shop"), "source:target")

	// OADP's NonAdminRestore puts the namespace at the start of the restore's name.
	nonAdmin := []string{"restore", "--backup", backUp(s), "--velero-namespace", "openshift-adp", s.Text("--namespace-mappings=shop@:shop"), "--state", kit.Path("artifacts/examples/policies/restore")}
	for name, want := range map[string]string{"shop-nightly-7f3a": "allowed", "nightly": "VolumeNotGranted"} {
		expect(s, offline.Results(append(nonAdmin, "--restore-name", name)...), map[string]string{"files": "allowed", "snapshot": "allowed", "moved": want})
	}
}
