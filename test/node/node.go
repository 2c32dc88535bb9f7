//go:build linux

// Package node runs a whole Kubernetes with one real node, without Docker. All of it runs in
// namespaces of its own under unprivileged IDs, so it can change nothing of this machine.
package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

const (
	// Address is the node's, in its own network.
	Address = "10.99.0.1"
	// firstID is what the node's root is on this machine.
	firstID = 1_000_000_000
	idCount = 65_536
)

// Node is a scene on such a cluster.
type Node struct {
	*kit.Scene
	// Folder has the node's programs and logs. The node sees it under the same path.
	Folder string
	// Registry is the address of a container registry, on loopback both here and on the node.
	Registry string

	first    *os.Process
	commands io.Writer
}

// Start returns when the node is ready for Pods. It needs root, to map the IDs.
func Start(t *testing.T) *Node {
	if os.Geteuid() != 0 {
		t.Fatal("a contained node needs root")
	}
	n := &Node{Folder: newFolder(t)}
	images := kit.NewRegistry()
	registry := httptest.NewServer(images)
	t.Cleanup(registry.Close)
	n.Registry = registry.Listener.Addr().String()
	n.Scene = kit.NewScene(t, &testenv.Environment{Minor: 34})

	n.Install("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy", "kubeadm", "kubectl")
	n.Admin().Run("cp", "-r", kit.Path(".tools/debian/containerd"), filepath.Join(n.Folder, "debian"))
	n.Admin().Run("cp", kit.Path("test/node/inside.sh"), n.Folder)
	n.Admin().Run("chown", "-R", fmt.Sprintf("%d:%[1]d", firstID), n.Folder)
	n.boot(t)

	files := t.TempDir()
	n.Admin().Run("go", "build", "-C", kit.Path("."), "-o", filepath.Join(files, "pause"), "./test/node/pause")
	n.PushImage("pause:1", files, "/pause")
	n.connect()
	n.Serve(n.Registry, images)
	kit.Eventually(t, func() error {
		output, _ := n.Admin().Try("kubectl", "get", "node/node", "serviceaccount/default", "-o", "jsonpath={..conditions[?(@.type=='Ready')].status} {..kind} {..taints}")
		return kit.Find(output+"$", "True List Node ServiceAccount $")
	})
	n.AllowEditors()
	return n
}

// newFolder is not one of the test's own, which the node's IDs could not enter.
func newFolder(t *testing.T) string {
	folder, err := os.MkdirTemp("/tmp", "claimcheck-node-")
	kit.Must(t, errors.Join(err, os.Mkdir(filepath.Join(folder, "bin"), 0o755)))
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the node's logs are in %s/logs", folder)
			folder = filepath.Join(folder, "bin")
		}
		kit.Must(t, os.RemoveAll(folder))
	})
	return folder
}

// Install copies programs from the PATH to where the node can run them.
func (n *Node) Install(programs ...string) {
	for _, program := range programs {
		path, err := exec.LookPath(program)
		kit.Must(n.T, err)
		n.Admin().Run("install", path, filepath.Join(n.Folder, "bin"))
	}
}

func (n *Node) boot(t *testing.T) {
	ids := []syscall.SysProcIDMap{{ContainerID: 0, HostID: firstID, Size: idCount}}
	first := exec.CommandContext(context.WithoutCancel(t.Context()), "./inside.sh")
	first.Dir, first.Stdout, first.Stderr = n.Folder, os.Stderr, os.Stderr
	first.Env = []string{"PATH=/usr/bin:/bin", "NODE_ADDRESS=" + Address, "NODE_REGISTRY=" + n.Registry}
	first.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		UidMappings: ids, GidMappings: ids, GidMappingsEnableSetgroups: true, Credential: &syscall.Credential{},
	}
	// The script ends when this pipe does, and so with this process, however that ends.
	commands, err := first.StdinPipe()
	kit.Must(t, errors.Join(err, first.Start()))
	n.first, n.commands = first.Process, commands
	t.Cleanup(func() {
		if t.Failed() && n.Kubeconfig != "" {
			n.saveLogs()
		}
		_ = first.Process.Kill() // It may have ended.
		_ = first.Wait()
	})
}

// saveLogs keeps what would go with the node.
func (n *Node) saveLogs() {
	logs := filepath.Join(n.Folder, "logs")
	script := fmt.Sprintf("cp -r /proc/%d/root/var/log/pods %s; kubectl --kubeconfig %s get pods,pvc,pv,events -A -o wide > %[2]s/objects", n.first.Pid, logs, n.Kubeconfig)
	_ = exec.CommandContext(context.Background(), "sh", "-c", script).Run() // The test has failed already.
}

// RunOnNode starts an installed program there, as the cluster's administrator. No argument may have a space.
func (n *Node) RunOnNode(program string, args ...string) {
	_, err := fmt.Fprintln(n.commands, program, strings.Join(args, " "))
	kit.Must(n.T, err)
}

// PushImage makes an image of the folder's files, and returns its name.
func (n *Node) PushImage(name, folder, entrypoint string) string {
	name = n.Registry + "/" + name
	n.Admin().Run("go", "run", "-C", kit.Path("."), "./hack/image", "-push", "-name", name, "-entrypoint", entrypoint, runtime.GOARCH+"="+folder)
	return name
}

// connect gives the scene a way to kube-apiserver.
func (n *Node) connect() {
	var config *clientcmdapi.Config
	kit.Eventually(n.T, func() (err error) {
		if config, err = clientcmd.LoadFromFile(filepath.Join(n.Folder, "super-admin.conf")); err == nil && len(config.Clusters) == 0 {
			return errors.New("the kubeconfig is still being written")
		}
		return err
	})
	for _, cluster := range config.Clusters {
		cluster.Server = "https://" + n.forward(Address+":6443")
	}
	var err error
	n.Kubeconfig = filepath.Join(n.Folder, "kubeconfig")
	n.Config, err = clientcmd.NewDefaultClientConfig(*config, nil).ClientConfig()
	kit.Must(n.T, errors.Join(err, clientcmd.WriteToFile(*config, n.Kubeconfig)))
	n.Config.QPS, n.Config.WarningHandler = -1, rest.NoWarnings{}
	n.Client, err = client.New(n.Config, client.Options{})
	kit.Must(n.T, err)
}

// InstallClaimcheck does what `make install` does, and waits until the earlier Pods are gone.
func (n *Node) InstallClaimcheck(helmFlags ...string) {
	n.T.Helper()
	shell := n.Admin()
	shell.Env = []string{"IMAGE=" + n.Registry + "/claimcheck", "ARCHITECTURES=" + runtime.GOARCH, "DIST=" + n.T.TempDir()}
	shell.Run(kit.Path("hack/install.sh"), helmFlags...)
	n.WaitForRollout()
}

// WaitForRollout returns when claimcheck has only current Pods, and all are ready.
func (n *Node) WaitForRollout() {
	n.T.Helper()
	n.Admin().Run("kubectl", "rollout", "status", "-n", testenv.Namespace, "deployment/claimcheck", "--timeout=3m")
	kit.Eventually(n.T, func() error {
		if leaving := n.Admin().Run("kubectl", "get", "pods", "-n", testenv.Namespace, "-o", "jsonpath={..deletionTimestamp}"); leaving != "" {
			return errors.New("a Pod is still ending")
		}
		return nil
	})
}
