package install

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/claimcheck/claimcheck/test/kit"
)

// processesIn returns those whose command line names the folder.
func processesIn(t *testing.T, dir string) (found string) {
	for line := range strings.Lines(kit.Shell{T: t}.Run("ps", "-A", "-ww", "-o", "args=")) {
		if strings.Contains(line, dir) {
			found += line
		}
	}
	return found
}

func TestDemoLeavesNoProcess(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"to its end": 0, "Ctrl-C": syscall.SIGINT, "killed": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			var output strings.Builder
			demo := exec.CommandContext(t.Context(), kit.Path("hack/demo.sh"))
			demo.Env, demo.Stdout, demo.Stderr = append(os.Environ(), "TMPDIR="+dir), &output, &output
			demo.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			kit.Must(t, demo.Start())
			kit.Eventually(t, func() error { return kit.Find(processesIn(t, dir), "kube-apiserver ") })
			kit.Must(t, syscall.Kill(-demo.Process.Pid, signal))
			if err := demo.Wait(); (err == nil) != (signal == 0) {
				t.Errorf("the demo ended with %v:\n%s", err, &output)
			}
			kit.Eventually(t, func() error {
				if left := processesIn(t, dir); left != "" {
					return errors.New(left)
				}
				return nil
			})
		})
	}
}
