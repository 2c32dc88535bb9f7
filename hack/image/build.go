package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// user is nobody in particular. It is a number, so that a kubelet can tell that it is not root.
const user = "65532:65532"

func newIndex(folders, entrypoint []string) (v1.ImageIndex, error) {
	var index v1.ImageIndex = empty.Index
	for _, argument := range folders {
		architecture, folder, _ := strings.Cut(argument, "=")
		platform := &v1.Platform{OS: "linux", Architecture: architecture}
		image, err := newImage(folder, platform, entrypoint)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", argument, err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	return index, nil
}

func newImage(folder string, platform *v1.Platform, entrypoint []string) (v1.Image, error) {
	var files bytes.Buffer
	if err := pack(&files, os.DirFS(folder)); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil }
	layer, layerErr := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	base, baseErr := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{User: user, Entrypoint: entrypoint},
	})
	if err := errors.Join(layerErr, baseErr); err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// pack leaves out times, owners and the umask, which differ from one build to the next.
func pack(out io.Writer, files fs.FS) error {
	entries := tar.NewWriter(out)
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		if entry.IsDir() {
			return entries.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: path + "/", Mode: 0o755})
		}
		content, readErr := fs.ReadFile(files, path)
		headerErr := entries.WriteHeader(&tar.Header{Name: path, Mode: 0o755, Size: int64(len(content))})
		_, writeErr := entries.Write(content)
		return errors.Join(readErr, headerErr, writeErr)
	})
	return errors.Join(err, entries.Close())
}

func writeArchive(path string, tag name.Tag, index v1.ImageIndex) error {
	folder, err := os.MkdirTemp("", "image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	written, err := layout.Write(folder, empty.Index)
	if err != nil {
		return err
	}
	names := map[string]string{"io.containerd.image.name": tag.Name(), "org.opencontainers.image.ref.name": tag.TagStr()}
	if err := written.AppendIndex(index, layout.WithAnnotations(names)); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(pack(file, os.DirFS(folder)), file.Close())
}
