// Package backup reads what a Velero backup says about claims. It streams, and writes nothing to disk.
package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/klauspost/compress/gzip"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/claimcheck/claimcheck/internal/forecast/makers"
	"github.com/claimcheck/claimcheck/internal/forecast/workload"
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

// Namespaces returns the names of those that the backup has, or has objects of.
func (b *Backup) Namespaces() []string {
	names := sets.New[string]()
	for _, object := range b.Objects {
		if kinds.Of(object.Object) == kinds.Namespace {
			names.Insert(object.GetName())
		}
		names.Insert(object.GetNamespace())
	}
	return sets.List(names.Delete(""))
}

// folders maps those of the archive that are read to their kinds.
type folders map[string]*kinds.Kind

func foldersFor(table *makers.Table) folders {
	read := folders{}
	others := []*kinds.Kind{
		kinds.Namespace, kinds.PersistentVolume, kinds.StorageClass, kinds.DeviceClass, kinds.VolumeAttributesClass,
		kinds.Tenant, kinds.ClaimPolicy, kinds.ResourceQuota, kinds.LimitRange,
	}
	for _, kind := range slices.Concat(others, kinds.WithRole(kinds.Claim, kinds.Workload), table.Kinds()) {
		read[kind.GroupResource()] = cmp.Or(read[kind.GroupResource()], kind)
	}
	return read
}

func (b *Backup) readArchive(compressed io.Reader, read folders) error {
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
		kind := read.kindOf(name)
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
func (f folders) kindOf(entry string) *kinds.Kind {
	rest, isResource := strings.CutPrefix(entry, "resources/")
	folder, rest, _ := strings.Cut(rest, "/")
	if isResource && strings.HasSuffix(rest, ".json") && (strings.HasPrefix(rest, "namespaces/") || strings.HasPrefix(rest, "cluster/")) {
		return f[folder]
	}
	return nil
}

func (b *Backup) add(kind *kinds.Kind, entry string, content []byte) error {
	isPlain := kind.Role == kinds.Workload && !kinds.IsCustomGroup(kind.Best().Group)
	if isPlain && !bytes.Contains(content, []byte("Claim")) && !workload.MentionsExtendedResource(content) {
		return nil
	}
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
