package backup

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/internal/forecast/makers"
)

// record is the part of Velero's Backup object that is read.
type record struct {
	Metadata metav1.ObjectMeta
	Spec     struct{ StorageLocation string }
	Status   struct{ Phase string }
}

// Open reads a backup's folder, or its archive and the files beside it.
func Open(path string, table *makers.Table) (*Backup, error) {
	archive := path
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if info.IsDir() {
		archives, _ := fs.Glob(os.DirFS(path), "*"+archiveFile.suffix) // The pattern is valid.
		if len(archives) != 1 {
			return nil, fmt.Errorf("%s: a backup's folder holds one NAME.tar.gz, but this one holds %d", path, len(archives))
		}
		archive = filepath.Join(path, archives[0])
	}
	stem := strings.TrimSuffix(archive, archiveFile.suffix)
	b, err := read(filepath.Base(stem), func(f file) (io.ReadCloser, error) {
		if f == archiveFile {
			return os.Open(archive)
		}
		return os.Open(stem + f.suffix)
	}, table)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", archive, err)
	}
	var stored record
	if text, err := os.ReadFile(filepath.Join(filepath.Dir(archive), "velero-backup.json")); err == nil && json.Unmarshal(text, &stored) == nil && stored.Metadata.Name == b.Name {
		b.Phase = stored.Status.Phase
	}
	return b, nil
}
