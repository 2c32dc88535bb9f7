package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"sigs.k8s.io/yaml"
)

// plugin times each command of kubectl-claimcheck, on small and on large input.
func (b *bench) plugin(ctx context.Context) error {
	if !b.wanted.MatchString("plugin") {
		return nil
	}
	fmt.Printf("%-34s %9s %9s\n", "", "ms", "MB, at most")
	for _, size := range []int{1, 10_000} {
		dir := filepath.Join(b.Dir, fmt.Sprint("plugin-", size))
		if err := writeInput(dir, size); err != nil {
			return err
		}
		restored := (size + 1) / 2
		// A third of the claims name one volume, and are Stuck. The exit status shows that none is denied.
		checked, online := fmt.Sprintf("\n%d claim", size), "check --fail-on denied -f claims.yaml --kubeconfig "+b.Kubeconfig
		for _, command := range []struct {
			name, line, want string
		}{
			{"check", "check --fail-on denied -f claims.yaml --state state.yaml", checked},
			{"check, a List", "check --fail-on denied -f list.yaml --state state.yaml", checked},
			{"check, online", online + " --server-dry-run=false", checked},
			{"check, online, dry runs", online, checked},
			{"classes", "classes -n bench-free --state state.yaml --state classes.yaml", fmt.Sprintf(": %d allowed.", size+3)},
			{"audit", "audit --state state.yaml --state volumes.yaml", fmt.Sprintf("%d volumes, no faults", size+2)},
			{"diff", "diff -f state.yaml --state state.yaml --state claims.yaml", "no verdict changes"},
			{"test", "test suite.yaml", fmt.Sprintf(": %d passed.", size)},
			{"restore", "restore --backup . --state state.yaml", fmt.Sprintf(": %d allowed.", restored)},
		} {
			if err := timeCommand(ctx, dir, fmt.Sprintf("%s, %d", command.name, size), "kubectl-claimcheck "+command.line, command.want); err != nil {
				return err
			}
		}
		if err := timeCommand(ctx, dir, "gzip -t of that backup", "gzip -t b.tar.gz", ""); err != nil {
			return err
		}
	}
	return nil
}

func timeCommand(ctx context.Context, dir, name, line, want string) error {
	var times []time.Duration
	var peak int64
	for range rounds {
		words := strings.Fields(line)
		command := exec.CommandContext(ctx, words[0], words[1:]...)
		command.Dir = dir
		started := time.Now()
		output, err := command.CombinedOutput()
		times = append(times, time.Since(started))
		if err != nil || !bytes.Contains(output, []byte(want)) {
			return errors.Join(fmt.Errorf("%s did not say %q: %s", line, want, output[max(0, len(output)-500):]), err)
		}
		peak = max(peak, command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	}
	slices.Sort(times)
	// Linux counts kilobytes, and starts from what this process held at the fork.
	fmt.Printf("%-34s %9d %9d\n", name, times[rounds/2].Milliseconds(), peak/1000)
	return nil
}

func writeInput(dir string, size int) error {
	var claims, list, classes, volumes, suite strings.Builder
	list.WriteString("apiVersion: v1\nkind: List\nitems:\n")
	suite.WriteString("apiVersion: claimcheck.dev/v1alpha1\nkind: PolicyTest\nstate: [state.yaml]\ncases:\n")
	for i := range size {
		claim := []string{volumeClaim("bench", ""), volumeClaim("bench", "bench"), deviceClaim("bench-heavy", oneRequest("bench"))}[i%3]
		text, err := yaml.JSONToYAML([]byte(strings.Replace(claim, `"name":"`, fmt.Sprintf(`"name":"c%d-`, i), 1)))
		if err != nil {
			return err
		}
		fmt.Fprintf(&claims, "---\n%s", text)
		fmt.Fprintf(&list, "- %s\n", bytes.ReplaceAll(bytes.TrimSpace(text), []byte("\n"), []byte("\n  ")))
		fmt.Fprintf(&classes, "---\n{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: c%d}}\n", i)
		fmt.Fprintf(&volumes, volume, fmt.Sprint("v", i), of("bench"), "bench")
		fmt.Fprintf(&suite, "- {claim: %s, expect: {allowed: true}}\n", claim)
	}
	errs := []error{os.Mkdir(dir, 0o700), writeBackup(filepath.Join(dir, "b.tar.gz"), size)}
	for name, text := range map[string]string{
		"state": smallCluster() + heavyTenant(), "claims": claims.String(), "list": list.String(), "classes": classes.String(), "volumes": volumes.String(), "suite": suite.String(),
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
