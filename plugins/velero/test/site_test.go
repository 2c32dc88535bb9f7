// Package test runs a real Velero server against the local control plane. `make test-velero` builds what it needs.
package test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

// bucket is the storage that several clusters share.
type bucket struct{ root, url string }

func newBucket(t *testing.T) bucket {
	root := t.TempDir()
	server := httptest.NewServer(http.FileServer(http.Dir(root)))
	t.Cleanup(server.Close)
	return bucket{root, server.URL}
}

// site is a cluster with claimcheck and Velero.
type site struct {
	*kit.Scene
	bucket bucket
	velero *testenv.Process
}

func newSite(t *testing.T, b bucket) *site {
	env := &testenv.Environment{ControllerManager: true}
	t.Cleanup(func() { kit.Must(t, env.Stop()) })
	kit.Must(t, env.Start(t.Context()))
	s := &site{Scene: kit.NewScene(t, env), bucket: b}
	module := strings.TrimSpace(s.Admin().Run("go", "list", "-m", "-f", "{{.Dir}}", "github.com/vmware-tanzu/velero"))
	s.Admin().Run("kubectl", "create", "-f", filepath.Join(module, "config/crd/v1/bases"), "-f", filepath.Join(module, "config/crd/v2alpha1/bases"))
	s.Apply(fmt.Sprintf(`
apiVersion: v1
kind: Namespace
metadata: {name: velero}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: velero, namespace: velero}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: velero}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: velero, namespace: velero}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: velero, namespace: velero}
spec:
  replicas: 0
  selector: {matchLabels: {app: velero}}
  template: {metadata: {labels: {app: velero}}, spec: {containers: [{name: velero, image: none}]}}
---
apiVersion: velero.io/v1
kind: BackupStorageLocation
metadata: {name: default, namespace: velero}
spec: {default: true, provider: velero.io/fs, objectStorage: {bucket: unused}, config: {root: %q, url: %q}}
---
apiVersion: velero.io/v1
kind: VolumeSnapshotLocation
metadata: {name: default, namespace: velero}
spec: {provider: example.com/snapshots}`, b.root, b.url))
	s.Admin().Run("kubectl", "apply", "-f", "../rbac.yaml")
	s.startVelero(false)
	return s
}

// startVelero replaces the server.
func (s *site) startVelero(withPlugin bool) {
	if s.velero != nil {
		s.velero.Kill()
	}
	plugins := s.T.TempDir()
	kit.Must(s.T, os.Symlink(kit.Path("bin/velero-test-storage"), filepath.Join(plugins, "storage")))
	if withPlugin {
		s.Admin().Run("velero-plugin-claimcheck", "install", plugins)
	}
	config, err := s.ServiceAccount(s.T.Context(), "velero", "velero")
	kit.Must(s.T, err)
	kubeconfig, err := s.WriteKubeconfig("velero.kubeconfig", config)
	kit.Must(s.T, err)
	s.velero, err = s.Run(fmt.Sprint("velero-", withPlugin), "velero",
		[]string{"server", "--plugin-dir", plugins, "--metrics-address=127.0.0.1:0", "--profiler-address=", "--backup-sync-period=1s"},
		[]string{"KUBECONFIG=" + kubeconfig, "VELERO_NAMESPACE=velero", "VELERO_SCRATCH_DIR=" + s.T.TempDir()})
	kit.Must(s.T, err)
	s.await("backupstoragelocation/default", "Available")
}

// findBackup restarts Velero, whose first look into a new storage location would take a minute.
func (s *site) findBackup(withPlugin bool) {
	s.startVelero(withPlugin)
	s.await("backup/nightly", "Completed")
}

// await waits until a Velero object has one of the phases, and returns it.
func (s *site) await(object string, phases ...string) (phase string) {
	s.T.Helper()
	kit.Eventually(s.T, func() error {
		phase, _ = s.Admin().Try("kubectl", "get", "-n", "velero", object, "-o", "jsonpath={.status.phase}")
		if !slices.Contains(phases, phase) {
			log := kit.Read(s.T, s.velero.Log)
			return fmt.Errorf("%s is %q; Velero's log ends:\n%s", object, phase, log[max(0, len(log)-3000):])
		}
		return nil
	})
	return phase
}

func (s *site) restore(name string, flags ...string) (phase, description string) {
	s.Admin().Run("velero", append([]string{"restore", "create", name, "--from-backup", "nightly"}, flags...)...)
	return s.await("restore/"+name, "Completed", "PartiallyFailed", "Failed", "FailedValidation"), s.Admin().Run("velero", "restore", "describe", name)
}
