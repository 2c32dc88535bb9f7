package backup_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/claimcheck/claimcheck/internal/forecast/makers"
	"github.com/claimcheck/claimcheck/internal/velero/backup"
	"github.com/claimcheck/claimcheck/test/kit"
)

func archiveWith(t testing.TB, name, content string) string {
	b := kit.NewBackup(t)
	b.AddEntry(name, []byte(content))
	return kit.Read(t, filepath.Join(b.Write(""), "nightly.tar.gz"))
}

const (
	entry = "resources/persistentvolumeclaims/namespaces/shop/a.json"
	claim = `{"apiVersion":"v1","kind":"PersistentVolumeClaim","metadata":{"name":"a","namespace":"shop"},"spec":{"volumeName":"pv"}}`
)

func TestBadArchives(t *testing.T) {
	good := archiveWith(t, entry, claim)
	for name, test := range map[string]struct{ archive, want string }{
		"empty":               {"", "not a Velero backup"},
		"not compressed":      {claim, "not a Velero backup"},
		"not a tar":           {string(kit.Gzip(t, strings.Repeat(claim, 10))), "truncated or damaged"},
		"another tar":         {string(kit.Gzip(t, strings.Repeat("\x00", 1024))), "no metadata/version"},
		"cut in the middle":   {good[:len(good)/2], "truncated or damaged"},
		"cut in the checksum": {good[:len(good)-3], "truncated or damaged"},
		"a later format":      {archiveWith(t, "metadata/version", "2.0.0"), `format "2.0.0"`},
		"an oversized entry":  {archiveWith(t, "resources/secrets/cluster/big.json", strings.Repeat(" ", 17<<20)), `"resources/secrets/cluster/big.json" has 17825792 bytes`},
		"a broken object":     {archiveWith(t, entry, claim[:50]), entry},
		"a misplaced object":  {archiveWith(t, entry, `{"kind":"Pod"}`), "not a PersistentVolumeClaim"},
	} {
		if _, err := backup.Open(kit.WriteFile(t, "b.tar.gz", test.archive), &makers.Table{}); !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}

func TestMethodsWithoutAVolumeInfo(t *testing.T) {
	for file, test := range map[string]struct{ content, want string }{
		"b-volumesnapshots.json.gz":  {`[{"spec":{"persistentVolumeName":"pv"}}]`, backup.NativeSnapshot},
		"b-podvolumebackups.json.gz": {`[{"metadata":{"annotations":{"velero.io/pvc-name":"a"}},"spec":{"pod":{"namespace":"shop"}}}]`, backup.PodVolumeBackup},
		"b-volumeinfo.json.gz":       {`null`, ""},
	} {
		archive := kit.WriteFile(t, "b.tar.gz", archiveWith(t, entry, claim))
		kit.Must(t, os.WriteFile(filepath.Join(filepath.Dir(archive), file), kit.Gzip(t, test.content), 0o600))
		b, err := backup.Open(archive, &makers.Table{})
		kit.Must(t, err)
		if got := b.Volumes.Info(b.Objects[0].Object.(*corev1.PersistentVolumeClaim)).BackupMethod; got != test.want {
			t.Errorf("%s: got %q", file, got)
		}
	}
}

// FuzzEntry holds that no entry crashes the reader, and that it returns only objects with a kind.
func FuzzEntry(f *testing.F) {
	f.Add(claim)
	f.Fuzz(func(t *testing.T, content string) {
		b, err := backup.Open(kit.WriteFile(t, "b.tar.gz", archiveWith(t, entry, content)), &makers.Table{})
		if err == nil && b.Objects[0].GetObjectKind().GroupVersionKind().Kind != "PersistentVolumeClaim" {
			t.Errorf("read %+v", b.Objects[0])
		}
	})
}
