package install

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/claimcheck/claimcheck/test/kit"
)

func TestReleaseArchive(t *testing.T) {
	dist, home := t.TempDir(), t.TempDir()
	shell := kit.Shell{T: t, Dir: home, Env: []string{"PATH=" + home + ":" + os.Getenv("PATH"), "ARCHITECTURES=" + runtime.GOARCH}}
	shell.Run(kit.Path("hack/release.sh"), "v1.2.3", dist, runtime.GOOS+"/"+runtime.GOARCH)
	archive := filepath.Join(dist, "kubectl-claimcheck_v1.2.3_"+runtime.GOOS+"_"+runtime.GOARCH+".tar.gz")
	shell.Run("tar", "-xzf", archive)
	kit.Contains(t, shell.Run("kubectl", "claimcheck", "--version"), "v1.2.3")
	kit.Contains(t, shell.Run("kubectl", "claimcheck", "test", kit.Path("artifacts/examples/policies")), "23 passed")
	kit.Contains(t, kit.Read(t, filepath.Join(dist, "krew.yaml")), "version: v1.2.3", strings.Fields(shell.Run("shasum", "-a", "256", archive))[0])
	kit.Contains(t, kit.Read(t, filepath.Join(dist, "claimcheck.yaml")), `claimcheck:v1.2.3"`)

	sums := kit.Shell{T: t, Dir: dist}.Run("shasum", "--check", "SHA256SUMS")
	kit.Contains(t, sums, "claimcheck_v1.2.3_image.tar: OK", "velero-plugin-claimcheck_v1.2.3_image.tar: OK", "claimpolicy-crd.yaml: OK", "claimcheck-server_v1.2.3.cdx.json: OK")
	kit.Contains(t, kit.Read(t, filepath.Join(dist, "claimcheck-server_v1.2.3.cdx.json")), `"bomFormat": "CycloneDX"`, "pkg:golang/k8s.io/apiserver@")

	kit.Must(t, os.Symlink("kubectl-claimcheck", filepath.Join(home, "kubectl_complete-claimcheck")))
	kit.Contains(t, shell.Run("kubectl", "__complete", "claimcheck", "check", "-o", ""), "junit")
}

func TestAnImageIsReproducibleAndIsPushed(t *testing.T) {
	repository := kit.Registry(t) + "/claimcheck"
	build := func() (pushed, archive string) {
		dist := t.TempDir()
		shell := kit.Shell{T: t, Env: []string{"IMAGE=" + repository, "VERSION=v1.2.3", "ARCHITECTURES=" + runtime.GOARCH}}
		return strings.TrimSpace(shell.Run(kit.Path("hack/image.sh"), "server", dist)), kit.Read(t, filepath.Join(dist, "claimcheck_v1.2.3_image.tar"))
	}
	pushed, archive := build()
	if again, archiveAgain := build(); again != pushed || archiveAgain != archive {
		t.Errorf("two builds differ: %s and %s", pushed, again)
	}

	image, err := crane.Pull(pushed, crane.WithPlatform(&v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))
	kit.Must(t, err)
	kit.Must(t, validate.Image(image))
	config, err := image.ConfigFile()
	kit.Must(t, err)
	if config.Config.User != "65532:65532" || !slices.Equal(config.Config.Entrypoint, []string{"/claimcheck"}) {
		t.Errorf("the image runs as %+v", config.Config)
	}
}
