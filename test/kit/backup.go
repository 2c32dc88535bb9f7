package kit

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Backup writes a folder in the layout of a Velero backup named "nightly".
type Backup struct {
	t       testing.TB
	archive bytes.Buffer
	zipped  *gzip.Writer
	entries *tar.Writer
}

// NewBackup starts an empty backup.
func NewBackup(t testing.TB) *Backup {
	b := &Backup{t: t}
	b.zipped = gzip.NewWriter(&b.archive)
	b.entries = tar.NewWriter(b.zipped)
	b.AddEntry("metadata/version", []byte("1.1.0\n"))
	return b
}

// AddEntry adds a file to the archive.
func (b *Backup) AddEntry(name string, content []byte) {
	Must(b.t, b.entries.WriteHeader(&tar.Header{Name: name, Size: int64(len(content)), Mode: 0o600}))
	_, err := b.entries.Write(content)
	Must(b.t, err)
}

// Add adds both copies of objects that have their TypeMeta.
func (b *Backup) Add(objects ...engine.Object) {
	for _, object := range objects {
		content, err := json.Marshal(object)
		Must(b.t, err)
		folder := schema.GroupResource{Group: object.GetObjectKind().GroupVersionKind().Group, Resource: kinds.Of(object).Resource}
		scope := "cluster"
		if object.GetNamespace() != "" {
			scope = "namespaces/" + object.GetNamespace()
		}
		for _, version := range []string{"", "v1-preferredversion"} {
			b.AddEntry(path.Join("resources", folder.String(), version, scope, object.GetName()+".json"), content)
		}
	}
}

// Write returns the folder. volumeInfo is the content of that file's array.
func (b *Backup) Write(volumeInfo string) string {
	Must(b.t, b.entries.Close())
	Must(b.t, b.zipped.Close())
	dir := b.t.TempDir()
	Must(b.t, os.WriteFile(filepath.Join(dir, "nightly.tar.gz"), b.archive.Bytes(), 0o600))
	Must(b.t, os.WriteFile(filepath.Join(dir, "nightly-volumeinfo.json.gz"), Gzip(b.t, fmt.Sprintf("[%s]", volumeInfo)), 0o600))
	return dir
}

// Gzip compresses a text.
func Gzip(t testing.TB, text string) []byte {
	var buffer bytes.Buffer
	zipped := gzip.NewWriter(&buffer)
	_, err := zipped.Write([]byte(text))
	Must(t, err)
	Must(t, zipped.Close())
	return buffer.Bytes()
}

// WriteFile writes a file in a new folder, and returns its path.
func WriteFile(t testing.TB, name, text string) string {
	file := filepath.Join(t.TempDir(), name)
	Must(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}
