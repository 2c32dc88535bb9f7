package install

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/claimcheck/claimcheck/test/kit"
)

func TestReleaseArchive(t *testing.T) {
	dist, home := t.TempDir(), t.TempDir()
	shell := kit.Shell{T: t, Dir: home, Env: []string{"PATH=" + home + ":" + os.Getenv("PATH")}}
	shell.Run(kit.Path("hack/release.sh"), "v1.2.3", dist, runtime.GOOS+"/"+runtime.GOARCH)
	archive := filepath.Join(dist, "kubectl-claimcheck_v1.2.3_"+runtime.GOOS+"_"+runtime.GOARCH+".tar.gz")
	shell.Run("tar", "-xzf", archive)
	kit.Contains(t, shell.Run("kubectl", "claimcheck", "--version"), "v1.2.3")
	kit.Contains(t, shell.Run("kubectl", "claimcheck", "test", kit.Path("artifacts/examples/policies")), "22 passed")
	kit.Contains(t, kit.Read(t, filepath.Join(dist, "krew.yaml")), "version: v1.2.3", strings.Fields(shell.Run("shasum", "-a", "256", archive))[0])
	kit.Contains(t, kit.Read(t, filepath.Join(dist, "claimcheck.yaml")), `claimcheck:v1.2.3"`)

	kit.Must(t, os.Symlink("kubectl-claimcheck", filepath.Join(home, "kubectl_complete-claimcheck")))
	kit.Contains(t, shell.Run("kubectl", "__complete", "claimcheck", "check", "-o", ""), "junit")
}
