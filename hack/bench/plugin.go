package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// command is a command line, and what it must print.
type command struct {
	name, line, want string
	// claims is set for a command that is compared with the floor of dry runs.
	claims int
	// input is set to a file with whose size its memory is compared.
	input string
}

func (b *bench) commands(size int) []command {
	const plugin, offline = "kubectl-claimcheck ", " --state state.yaml"
	// A third of the claims name one volume, and are Stuck. The exit status shows that none is denied.
	checked, check, online := fmt.Sprintf("\n%d claim", size), plugin+"check --fail-on denied -f ", " --kubeconfig "+b.Kubeconfig
	list := []command{
		{name: "check", line: check + "claims.yaml" + offline, want: checked},
		{name: "check, a List", line: check + "list.yaml" + offline, want: checked},
		{name: "check, operators", line: check + "operators.yaml" + offline, want: fmt.Sprintf(": %d allowed.", 6*operatorPairs(size))},
		{name: "check, online", line: check + "dynamic.yaml --server-dry-run=false" + online, want: checked, claims: size},
		{name: "check, online, dry runs", line: check + "dynamic.yaml" + online, want: checked, claims: size},
		{name: "classes", line: plugin + "classes -n bench-free --state classes.yaml" + offline, want: fmt.Sprintf(": %d allowed.", size+3)},
		{name: "volumes", line: plugin + "volumes -n bench --state volumes.yaml" + offline, want: "for namespace bench"},
		{name: "why", line: plugin + "why -n bench pvc/c0-data --state claims.yaml" + offline, want: "1 claim of"},
		{name: "audit", line: plugin + "audit --state volumes.yaml" + offline, want: fmt.Sprintf("%d volumes, no faults", size+2)},
		{name: "diff", line: plugin + "diff -f state.yaml --state claims.yaml" + offline, want: "no verdict changes"},
		{name: "diff, widening", line: plugin + "diff -f widened.yaml --state classes.yaml" + offline, want: "WIDENED"},
		{name: "who-can", line: plugin + "who-can volume v0 --state volumes.yaml" + offline, want: "1 allowed"},
		{name: "test", line: plugin + "test suite.yaml", want: fmt.Sprintf(": %d passed.", size)},
		{name: "restore", line: plugin + "restore --backup ." + offline, want: fmt.Sprintf(": %d allowed.", (size+1)/2)},
		{name: "gzip -t of that backup", line: "gzip -t b.tar.gz"},
		{name: "a dump of five times as many volumes", line: plugin + "classes -n bench --storage-class bench --state dump.yaml" + offline, want: "1 allowed", input: "dump.yaml"},
	}
	if *baseline != "" {
		list = slices.Insert(list, 1, command{name: "check, baseline", line: *baseline + " check -f claims.yaml" + offline, want: checked})
	}
	if size == 1 {
		list = append(list,
			command{name: "who-can, online", line: plugin + "who-can storageclass bench" + online, want: "allowed"},
			command{name: "move, online", line: plugin + "move bench --to bench-heavy/data --dry-run" + online, want: "1 move"},
			command{name: "doctor", line: plugin + "doctor" + online, want: "checks"})
	}
	return list
}

// plugin times each command of kubectl-claimcheck, on small and on large input.
func (b *bench) plugin(ctx context.Context) error {
	if !b.wanted.MatchString("plugin") {
		return nil
	}
	fmt.Printf("%-46s %9s %9s\n", "", "ms", "MB, at most")
	for _, size := range []int{1, *items} {
		dir := filepath.Join(b.Dir, fmt.Sprint("plugin-", size))
		if err := writeInput(dir, size); err != nil {
			return err
		}
		for _, c := range b.commands(size) {
			elapsed, peak, err := c.measure(ctx, dir)
			if err != nil {
				return err
			}
			ratio, err := b.ratio(ctx, &c, dir, elapsed, peak)
			if err != nil {
				return err
			}
			fmt.Printf("%-46s %9d %9d  %s\n", fmt.Sprintf("%s, %d", c.name, size), elapsed.Milliseconds(), peak/1e6, ratio)
		}
	}
	return nil
}

// measure returns the median time, and the peak memory in bytes.
func (c *command) measure(ctx context.Context, dir string) (_ time.Duration, peak int64, _ error) {
	const runs = 5
	var times []time.Duration
	for range runs {
		words := strings.Fields(c.line)
		process := exec.CommandContext(ctx, words[0], words[1:]...)
		process.Dir = dir
		started := time.Now()
		output, err := process.CombinedOutput()
		times = append(times, time.Since(started))
		if err != nil || !bytes.Contains(output, []byte(c.want)) {
			return 0, 0, errors.Join(fmt.Errorf("%s did not say %q: %s", c.line, c.want, output[max(0, len(output)-500):]), err)
		}
		// Linux counts kilobytes, and starts from what this process held at the fork.
		peak = max(peak, process.ProcessState.SysUsage().(*syscall.Rusage).Maxrss*1024)
	}
	slices.Sort(times)
	return times[runs/2], peak, nil
}

// ratio is empty for a command that is compared with nothing, and for small input.
func (b *bench) ratio(ctx context.Context, c *command, dir string, elapsed time.Duration, peak int64) (string, error) {
	if c.claims > 1 {
		floor, err := round(ctx, []call{b.caller.dryRun(&dynamicScenario, "bench-free")}, rounds**duration, clients)
		return fmt.Sprintf("%.2f of the floor of dry runs", float64(c.claims)/elapsed.Seconds()/floor.rate()), err
	}
	if c.input == "" {
		return "", nil
	}
	file, err := os.Stat(filepath.Join(dir, c.input))
	if err != nil || file.Size() < 1e6 {
		return "", err
	}
	return fmt.Sprintf("%.1f times the file's %d MB", float64(peak)/float64(file.Size()), file.Size()/1e6), nil
}
