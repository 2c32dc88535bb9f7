//go:build linux

// Package onnode restores real data: Velero, its node agent and the plugin run as Pods on a contained
// node, with Kubernetes' CSI sidecars around a driver of folders. `make test-node-velero` builds what it needs.
package onnode

import (
	"fmt"
	"net/http"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/claimcheck/claimcheck/test/kit"
	"github.com/claimcheck/claimcheck/test/node"
)

type site struct {
	*node.Node
}

func newSite(t *testing.T) site {
	s := site{node.Start(t)}
	s.InstallClaimcheck()
	s.startStorage()
	s.installVelero()
	return s
}

func (s site) startStorage() {
	const socket = "/var/lib/kubelet/plugins_registry/folders.sock"
	client := s.Admin().Run("go", "list", "-C", "../csi", "-m", "-f", "{{.Dir}}", "github.com/kubernetes-csi/external-snapshotter/client/v8")
	s.Admin().Run("kubectl", "create", "-k", filepath.Join(strings.TrimSpace(client), "config/crd"))
	s.Apply(`
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: folders.example.com}
spec: {attachRequired: false}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: folders}
provisioner: folders.example.com
---
apiVersion: snapshot.storage.k8s.io/v1
kind: VolumeSnapshotClass
metadata: {name: folders, labels: {velero.io/csi-volumesnapshot-class: "true"}}
driver: folders.example.com
deletionPolicy: Delete`)
	s.Install("csi", "csi-provisioner", "csi-snapshotter", "snapshot-controller")
	s.RunOnNode("csi", "-root", filepath.Join(s.Folder, "volumes"), "-socket", socket)
	s.RunOnNode("csi-provisioner", "--csi-address", socket, "--kubeconfig", "super-admin.conf")
	s.RunOnNode("csi-snapshotter", "--csi-address", socket, "--kubeconfig", "super-admin.conf")
	s.RunOnNode("snapshot-controller", "--kubeconfig", "super-admin.conf")
}

func (s site) installVelero() {
	files, bucket := s.T.TempDir(), filepath.Join(s.Folder, "bucket")
	s.Admin().Run("cp", kit.Path("bin/velero"), kit.Path("bin/velero-restore-helper"), files)
	s.Admin().Run("install", "-d", "-m", "777", filepath.Join(files, "tmp"), bucket, filepath.Join(bucket, "objects"))
	image := s.PushImage("velero:1", files, "/velero")
	builder := s.Admin()
	builder.Env = []string{"IMAGE=" + s.Registry + "/plugins/claimcheck", "ARCHITECTURES=" + runtime.GOARCH}
	// Velero makes a container's name of the image's, which fails for a digest, and for a registry's port before a single name.
	plugin, _, _ := strings.Cut(builder.Run(kit.Path("hack/image.sh"), "velero-plugin", s.T.TempDir()), "@")

	s.Serve(node.Address+":8000", http.FileServer(http.Dir(filepath.Join(bucket, "objects"))))
	s.Admin().Run("velero", "install", "--image", image, "--plugins", plugin, "--use-node-agent", "--features", "EnableCSI",
		"--provider", "fs", "--bucket", "unused", "--no-secret", "--use-volume-snapshots=false",
		"--backup-location-config", "root=/bucket/objects,fspath=/bucket/data,url=http://"+node.Address+":8000",
		"--velero-pod-cpu-request", "10m", "--node-agent-pod-cpu-request", "10m")

	s.Install("velero-test-storage")
	for workload, container := range map[string]string{"deployment/velero": "velero", "daemonset/node-agent": "node-agent"} {
		s.Admin().Run("kubectl", "patch", "-n", "velero", workload, "-p", fmt.Sprintf(`{"spec": {"template": {"spec": {
  "securityContext": {"runAsUser": 0},
  "volumes": [{"name": "bucket", "hostPath": {"path": %q}}, {"name": "store", "hostPath": {"path": %q}}],
  "containers": [{"name": %q, "volumeMounts": [{"name": "bucket", "mountPath": "/bucket"}, {"name": "store", "mountPath": "/plugins/storage"}]}]}}}}`,
			bucket, filepath.Join(s.Folder, "bin/velero-test-storage"), container))
		s.Admin().Run("kubectl", "rollout", "status", "-n", "velero", workload, "--timeout=2m")
	}
	s.Apply(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, data: {image: %q, secCtxRunAsUser: "65532"},
  metadata: {name: helper, namespace: velero, labels: {velero.io/plugin-config: "", velero.io/pod-volume-restore: RestoreItemAction}}}`, image))
	s.await("backupstoragelocation/default", "Available")
}

// await waits until a Velero object has the phase.
func (s site) await(object, phase string) {
	s.T.Helper()
	s.Admin().Run("kubectl", "wait", "-n", "velero", object, "--for=jsonpath={.status.phase}="+phase, "--timeout=150s")
}
