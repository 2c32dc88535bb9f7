//go:build linux

package onnode

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/claimcheck/claimcheck/test/kit"
)

// fileOf is where the driver keeps the claim's one file, once a Pod runs with it.
func (s site) fileOf(namespace string) string {
	s.Admin().Run("kubectl", "wait", "-n", namespace, "pod/app", "--for=condition=Ready", "--timeout=2m")
	return filepath.Join(s.Folder, "volumes", s.WaitForVolume(s.Claim(namespace+"/data", "")), "orders")
}

func (s site) copies() int {
	files, err := filepath.Glob(filepath.Join(s.Folder, "volumes", "pvc-*", "orders"))
	kit.Must(s.T, err)
	return len(files)
}

// backUp saves shop, with a file of random bytes, in both ways.
func (s site) backUp() (content string) {
	s.Create(s.Claim("shop/data", "storageClassName: folders"))
	s.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: app, namespace: shop}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}],
  containers: [{name: app, image: ` + s.Registry + `/pause:1, volumeMounts: [{name: data, mountPath: /data}]}]}}`)
	random, file := make([]byte, 8<<20), s.fileOf("shop")
	rand.Read(random)
	kit.Must(s.T, os.WriteFile(file, random, 0o644))
	s.Admin().Run("chown", "--reference", filepath.Dir(file), file)

	for name, method := range map[string]string{"files": "--default-volumes-to-fs-backup", "moved": "--snapshot-move-data"} {
		s.Admin().Run("velero", "backup", "create", name, "--include-namespaces", "shop", method)
		s.await("backup/"+name, "Completed")
	}
	return string(random)
}

func TestTheBytesArrive(t *testing.T) {
	s := newSite(t)
	const list = "storageClasses: {allowed: [folders]}"
	s.Tenant("solar", list, "shop", "files", "moved")
	content := s.backUp()

	// Each backup is restored into the namespace of its name.
	preflight := func(backup string) kit.Result {
		folder := filepath.Join(s.Folder, "bucket/objects/backups", backup)
		return s.Admin().Results("restore", "--backup", folder, "--namespace-mappings", "shop:"+backup)[0]
	}
	restore := func(name, backup string, flags ...string) {
		s.Admin().Run("velero", append([]string{"restore", "create", name, "--from-backup", backup, "--namespace-mappings", "shop:" + backup}, flags...)...)
	}
	expectBytes := func(namespace string) {
		if kit.Read(t, s.fileOf(namespace)) != content {
			t.Errorf("namespace %s has other bytes", namespace)
		}
	}

	if result := preflight("files"); !result.Allowed || result.Method != "file-system backup" {
		t.Errorf("predicted %+v", result)
	}
	restore("files", "files")
	s.await("restore/files", "Completed")
	expectBytes("files")

	refused, copiesBefore := preflight("moved"), s.copies()
	if refused.Reason != "VolumeNotGranted" || refused.Method != "data mover" {
		t.Fatalf("predicted %+v", refused)
	}
	restore("refused", "moved", "--item-operation-timeout", "20s")
	s.await("restore/refused", "PartiallyFailed")
	results := s.Admin().Run("gzip", "-dc", filepath.Join(s.Folder, "bucket/objects/restores/refused/restore-refused-results.gz"))
	kit.Contains(t, results, "claimcheck would deny PersistentVolumeClaim moved/data (VolumeNotGranted)")
	if copies := s.copies(); copies != copiesBefore {
		t.Errorf("the refused restore has made %d copies", copies-copiesBefore)
	}

	s.Tenant("solar", list+"\nrules:\n"+refused.Fix)
	if result := preflight("moved"); !result.Allowed {
		t.Fatalf("with the suggested rule: %+v", result)
	}
	restore("granted", "moved")
	s.await("restore/granted", "Completed")
	expectBytes("moved")
	s.WaitForOwner(&corev1.PersistentVolume{ObjectMeta: s.Meta(filepath.Base(filepath.Dir(s.fileOf("moved"))), "")}, "solar")
}
