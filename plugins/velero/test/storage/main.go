// Command storage is the storage side of the Velero test: an object store in a folder, and a
// snapshotter that copies nothing.
package main

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/spf13/pflag"
	"github.com/vmware-tanzu/velero/pkg/plugin/framework"
	"github.com/vmware-tanzu/velero/pkg/plugin/velero"
	snapshots "github.com/vmware-tanzu/velero/pkg/plugin/velero/volumesnapshotter/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

func main() {
	framework.NewServer().BindFlags(pflag.CommandLine).
		// Velero keeps the data of volumes in a folder only for this provider.
		RegisterObjectStore("velero.io/fs", func(logrus.FieldLogger) (any, error) { return &folder{}, nil }).
		RegisterVolumeSnapshotter("example.com/snapshots", func(logrus.FieldLogger) (any, error) { return snapshotter{}, nil }).
		Serve()
}

var (
	_ velero.ObjectStore          = (*folder)(nil)
	_ snapshots.VolumeSnapshotter = snapshotter{}
)

// folder is served over HTTP at url.
type folder struct{ root, url string }

func (f *folder) Init(config map[string]string) error {
	f.root, f.url = config["root"], config["url"]
	return nil
}

func (f *folder) PutObject(_, key string, body io.Reader) error {
	content, err := io.ReadAll(body)
	path := filepath.Join(f.root, key)
	return errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600))
}

func (f *folder) ObjectExists(_, key string) (bool, error) {
	_, err := os.Stat(filepath.Join(f.root, key))
	return err == nil, nil
}

func (f *folder) GetObject(_, key string) (io.ReadCloser, error) {
	return os.Open(filepath.Join(f.root, key))
}
func (f *folder) DeleteObject(_, key string) error { return os.Remove(filepath.Join(f.root, key)) }

func (f *folder) CreateSignedURL(_, key string, _ time.Duration) (string, error) {
	return f.url + "/" + key, nil
}

func (f *folder) ListObjects(_, prefix string) (keys []string, _ error) {
	err := fs.WalkDir(os.DirFS(f.root), ".", func(key string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
		return err
	})
	return keys, err
}

func (f *folder) ListCommonPrefixes(bucket, prefix, delimiter string) (prefixes []string, _ error) {
	keys, err := f.ListObjects(bucket, prefix)
	for _, key := range keys {
		if name, _, nested := strings.Cut(strings.TrimPrefix(key, prefix), delimiter); nested {
			prefixes = append(prefixes, prefix+name+delimiter)
		}
	}
	return slices.Compact(prefixes), err
}

// snapshotter takes the volumes whose handle starts with "snap".
type snapshotter struct{}

var handle = []string{"spec", "csi", "volumeHandle"}

func (snapshotter) Init(map[string]string) error                         { return nil }
func (snapshotter) DeleteSnapshot(string) error                          { return nil }
func (snapshotter) GetVolumeInfo(string, string) (string, *int64, error) { return "disk", nil, nil }

func (snapshotter) CreateSnapshot(volumeID, _ string, _ map[string]string) (string, error) {
	return volumeID, nil
}

func (snapshotter) CreateVolumeFromSnapshot(snapshotID, _, _ string, _ *int64) (string, error) {
	return snapshotID + "-restored", nil
}

func (snapshotter) GetVolumeID(volume runtime.Unstructured) (string, error) {
	id, _, err := unstructured.NestedString(volume.UnstructuredContent(), handle...)
	if !strings.HasPrefix(id, "snap") {
		id = ""
	}
	return id, err
}

func (snapshotter) SetVolumeID(volume runtime.Unstructured, id string) (runtime.Unstructured, error) {
	return volume, unstructured.SetNestedField(volume.UnstructuredContent(), id, handle...)
}
