package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"
)

// operators are two objects, which make six claims.
const operators = `
---
{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: pg%[1]d, namespace: bench}, spec: {
  instances: 2, storage: {size: 1Gi, storageClass: bench}, walStorage: {size: 1Gi, storageClass: bench}}}
---
{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: p%[1]d, namespace: bench}, spec: {
  replicas: 2, storage: {volumeClaimTemplate: {spec: {storageClassName: bench, resources: {requests: {storage: 1Gi}}}}}}}`

func operatorPairs(size int) int { return max(1, size/6) }

// asItem returns JSON as an item of a List in YAML.
func asItem(object string) (string, error) {
	text, err := yaml.JSONToYAML([]byte(object))
	return fmt.Sprintf("- %s\n", bytes.ReplaceAll(bytes.TrimSpace(text), []byte("\n"), []byte("\n  "))), err
}

// dumpedVolume has what kubectl prints of a provisioned volume.
const dumpedVolume = `{"apiVersion":"v1","kind":"PersistentVolume","metadata":{"name":"pvc-%[1]s","uid":"%[1]s","resourceVersion":"1234567",` +
	`"creationTimestamp":"2026-01-01T00:00:00Z","finalizers":["kubernetes.io/pv-protection"],"labels":{"capsule.clastix.io/tenant":"bench"},` +
	`"annotations":{"pv.kubernetes.io/provisioned-by":"disks.example.com"}},"spec":{"accessModes":["ReadWriteOnce"],"capacity":{"storage":"1Gi"},` +
	`"claimRef":{"apiVersion":"v1","kind":"PersistentVolumeClaim","namespace":"bench","name":"data-%[1]s","uid":"%[1]s","resourceVersion":"1234560"},` +
	`"csi":{"driver":"disks.example.com","fsType":"ext4","volumeHandle":"%[1]s"},"persistentVolumeReclaimPolicy":"Delete","storageClassName":"bench",` +
	`"volumeMode":"Filesystem"},"status":{"phase":"Bound","lastPhaseTransitionTime":"2026-01-01T00:00:00Z"}}`

// writeDump writes as it goes, since a command's peak memory starts from that of this process.
func writeDump(path string, volumes int) error {
	const id = "00000000-0000-4000-8000-000000000000"
	item, itemErr := asItem(fmt.Sprintf(dumpedVolume, id))
	file, err := os.Create(path)
	if err := errors.Join(itemErr, err); err != nil {
		return err
	}
	_, err = file.WriteString("apiVersion: v1\nkind: List\nitems:\n")
	for n := 0; n < volumes && err == nil; n++ {
		_, err = file.WriteString(strings.ReplaceAll(item, id, fmt.Sprintf("%08x%s", n, id[8:])))
	}
	return errors.Join(err, file.Close())
}

func writeInput(dir string, size int) error {
	var claims, list, classes, volumes, suite, dynamic, made strings.Builder
	list.WriteString("apiVersion: v1\nkind: List\nitems:\n")
	suite.WriteString("apiVersion: claimcheck.dev/v1alpha1\nkind: PolicyTest\nstate: [state.yaml]\ncases:\n")
	for i := range size {
		claim := []string{volumeClaim("bench", ""), volumeClaim("bench", "bench"), deviceClaim("bench-heavy", oneRequest("bench"))}[i%3]
		item, err := asItem(numbered(claim, i))
		if err != nil {
			return err
		}
		list.WriteString(item)
		claims.WriteString("---\n" + strings.ReplaceAll(item[len("- "):], "\n  ", "\n"))
		fmt.Fprintf(&dynamic, "---\n%s\n", numbered(dynamicClaim("bench"), i))
		fmt.Fprintf(&classes, "---\n{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: c%d}}\n", i)
		fmt.Fprintf(&volumes, volume, fmt.Sprint("v", i), of("bench"), "bench")
		fmt.Fprintf(&suite, "- {claim: %s, expect: {allowed: true}}\n", claim)
	}
	for i := range operatorPairs(size) {
		fmt.Fprintf(&made, operators, i)
	}
	errs := []error{os.Mkdir(dir, 0o700), writeDump(filepath.Join(dir, "dump.yaml"), 5*size), writeBackup(filepath.Join(dir, "b.tar.gz"), size)}
	for name, text := range map[string]string{
		"state": smallCluster() + heavyTenant(), "claims": claims.String(), "list": list.String(), "classes": classes.String(), "volumes": volumes.String(), "suite": suite.String(),
		"dynamic": dynamic.String(), "operators": made.String(), "widened": strings.Replace(fmt.Sprintf(tenantWithLists, "bench"), `matchLabels: {bench: "yes"}`, `allowedRegex: "."`, 1),
	} {
		errs = append(errs, os.WriteFile(filepath.Join(dir, name+".yaml"), []byte(text), 0o600))
	}
	return errors.Join(errs...)
}

// writeBackup writes ten objects for each unit of size. One in twenty is a claim, and one its volume.
func writeBackup(path string, size int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	zipped := gzip.NewWriter(file)
	archive := tar.NewWriter(zipped)
	add := func(name, content string) {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		_, writeErr := archive.Write([]byte(content))
		err = errors.Join(err, writeErr)
	}
	add("metadata/version", "1.1.0")
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 10 * size {
		name := fmt.Sprint("o", i/20)
		var data strings.Builder
		for key := range 20 {
			fmt.Fprintf(&data, `"settings.example.com/key-%d":"%x",`, key, random.Uint64())
		}
		meta := fmt.Sprintf(`"metadata":{"annotations":{%s"a":"b"},"name":%q`, &data, name)
		resource, scope, content := "configmaps", "namespaces/bench", `{"apiVersion":"v1","kind":"ConfigMap",`+meta+`}}`
		switch i % 20 {
		case 0:
			resource, content = "persistentvolumeclaims", strings.Replace(volumeClaim("bench", name), `"metadata":{"name":"data"`, meta, 1)
		case 1:
			resource, scope = "persistentvolumes", "cluster"
			content = fmt.Sprintf(`{"apiVersion":"v1","kind":"PersistentVolume",%s},"spec":{"claimRef":{"namespace":"bench","name":%q}}}`, meta, name)
		default:
			name = fmt.Sprint("o", i)
		}
		add(fmt.Sprintf("resources/%s/%s/%s.json", resource, scope, name), content)
		add(fmt.Sprintf("resources/%s/v1-preferredversion/%s/%s.json", resource, scope, name), content)
	}
	return errors.Join(err, archive.Close(), zipped.Close(), file.Close())
}
