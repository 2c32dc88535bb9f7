// Package backup reads what a Velero backup says about claims. It streams, and writes nothing to disk.
package backup

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/klauspost/compress/gzip"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/apis/bounds"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// maxEntryBytes is several times what kube-apiserver lets an object be.
const maxEntryBytes = 16 << 20

// Backup is the part of a backup that bears on claims.
type Backup struct {
	Name string
	// Phase is empty if it is not known.
	Phase   string
	Objects []Object
	// Volumes is nil for an archive that came without the files beside it.
	Volumes *Volumes
}

// Object is one of the kinds that bear on claims, with its entry in the archive.
type Object struct {
	engine.Object
	Entry string
}

// kindsByFolder has the folders of the archive that are read.
var kindsByFolder = func() map[string]*kinds.Kind {
	folders := map[string]*kinds.Kind{}
	for _, kind := range append(kinds.WithRole(kinds.Claim),
		kinds.Namespace, kinds.PersistentVolume, kinds.StorageClass, kinds.DeviceClass, kinds.Tenant, kinds.StatefulSet) {
		folders[kind.GroupResource()] = kind
	}
	return folders
}()

func (b *Backup) readArchive(compressed io.Reader) error {
	unzipped, err := gzip.NewReader(bufio.NewReaderSize(compressed, 1<<20))
	if err != nil {
		return fmt.Errorf("not a Velero backup, which is a .tar.gz: %w", err)
	}
	stream := bufio.NewReaderSize(unzipped, 1<<20)
	archive, version := tar.NewReader(stream), ""
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return damaged(err)
		}
		if header.Size > maxEntryBytes {
			return fmt.Errorf("the entry %q has %d bytes; the limit is %d MiB", header.Name, header.Size, maxEntryBytes>>20)
		}
		name := strings.TrimPrefix(header.Name, "./")
		kind := kindOf(name)
		if kind == nil && name != "metadata/version" {
			continue
		}
		content := make([]byte, header.Size)
		if _, err := io.ReadFull(archive, content); err != nil {
			return damaged(err)
		}
		if kind == nil {
			version = strings.TrimSpace(string(content))
		} else if err := b.add(kind, name, content); err != nil {
			return fmt.Errorf("the entry %q: %w", name, err)
		}
	}
	// The checksum comes after the archive's end.
	if _, err := io.Copy(io.Discard, stream); err != nil {
		return damaged(err)
	}
	switch {
	case version == "":
		return errors.New("not a Velero backup: the archive has no metadata/version")
	case version != "1" && !strings.HasPrefix(version, "1."):
		return fmt.Errorf("the backup has format %.20q; only format 1 is known", version)
	}
	return nil
}

func damaged(err error) error { return fmt.Errorf("the archive is truncated or damaged: %w", err) }

// kindOf takes the unversioned copy of each object, which is the one that a restore reads.
func kindOf(entry string) *kinds.Kind {
	rest, isResource := strings.CutPrefix(entry, "resources/")
	folder, rest, _ := strings.Cut(rest, "/")
	if isResource && strings.HasSuffix(rest, ".json") && (strings.HasPrefix(rest, "namespaces/") || strings.HasPrefix(rest, "cluster/")) {
		return kindsByFolder[folder]
	}
	return nil
}

func (b *Backup) add(kind *kinds.Kind, entry string, content []byte) error {
	if err := bounds.CheckQuantities(content, kind.New); err != nil {
		return err
	}
	object := kind.New()
	if err := jsonv2.Unmarshal(content, object); err != nil {
		return err
	}
	if object.GetObjectKind().GroupVersionKind().Kind != kind.Name {
		return fmt.Errorf("not a %s", kind.Name)
	}
	object.SetManagedFields(nil)
	b.Objects = append(b.Objects, Object{object, entry})
	return nil
}
