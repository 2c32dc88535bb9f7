//go:build linux

package node

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

// released is the commit whose installations must upgrade.
const released = "c5c515f"

func (n *Node) installReleased() {
	source, files := n.T.TempDir(), n.T.TempDir()
	n.Admin().Run("sh", "-ec", `git -C "$1" archive "$2" | tar -x -C "$3"`, "sh", kit.Path("."), released, source)
	n.Admin().Run("go", "build", "-C", source, "-trimpath", "-o", filepath.Join(files, "claimcheck"), "./cmd/apiserver")
	n.PushImage("claimcheck:released", files, "/claimcheck")
	n.Admin().Run("kubectl", "create", "-f", filepath.Join(source, "artifacts/tenant-crd.yaml"))
	n.Admin().Run("helm", "install", "claimcheck", filepath.Join(source, "artifacts/chart"), "-n", testenv.Namespace, "--create-namespace",
		"--set", "image.tag=released,image.repository="+n.Registry+"/claimcheck")
	n.WaitForRollout()
	kit.Must(n.T, n.WaitReady(n.T.Context()))
}

func (n *Node) get(object, jsonPath string) string {
	return n.Admin().Run("kubectl", "get", "-n", testenv.Namespace, n.Text(object), "-o", "jsonpath="+jsonPath)
}

func (n *Node) certificate() string { return n.get("secret/claimcheck", `{.data.tls\.crt}`) }

func (n *Node) servesNewCertificate(address, earlier string) error {
	newest := n.certificate()
	if newest == earlier {
		return errors.New("the certificate has not been replaced")
	}
	text, err := base64.StdEncoding.DecodeString(newest)
	kit.Must(n.T, err)
	dialer := tls.Dialer{Config: &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "claimcheck." + testenv.Namespace + ".svc"}}
	dialer.Config.RootCAs.AppendCertsFromPEM(text)
	connection, err := dialer.DialContext(n.T.Context(), "tcp", address)
	if err != nil {
		return err
	}
	return connection.Close()
}

func (n *Node) pods() []corev1.Pod {
	var pods corev1.PodList
	kit.Must(n.T, n.Client.List(n.T.Context(), &pods, client.InNamespace(testenv.Namespace)))
	return pods.Items
}

func (n *Node) expectHealthy() {
	kit.Lacks(n.T, n.Admin().Run("kubectl", "claimcheck", "doctor"), "not tried")
}

func TestLifeCycle(t *testing.T) {
	whole := Start(t)
	whole.installReleased()
	whole.PrepareLoad()
	whole.WaitForOwner(whole.Volume("labelled@", "", "shop@/later"), "solar@")

	step := func(name string, do func(n *Node)) {
		if !t.Failed() {
			t.Run(name, func(t *testing.T) {
				n := *whole
				n.Scene = whole.For(t)
				do(&n)
			})
		}
	}
	// These may fail no request.
	underLoad := func(name string, do func(n *Node)) {
		step(name, func(n *Node) {
			load := n.StartLoad(true)
			do(n)
			load.End(0)
		})
	}

	underLoad("upgrade", func(n *Node) {
		stored := func() string {
			return n.certificate() + n.get("tenant/solar@", "{.spec}") + n.get("pv/labelled@", "{.metadata.labels}")
		}
		before := stored()
		n.InstallClaimcheck()
		if after := stored(); after != before {
			n.T.Errorf("the upgrade changed what was stored:\n%s\n%s", before, after)
		}
		kit.Eventually(n.T, func() error { return kit.Find(n.WebhookPath("tenants.validate"), "/validate/tenants/") })
		n.expectHealthy()
	})
	underLoad("rolling restart", func(n *Node) {
		n.Admin().Run("kubectl", "rollout", "restart", "-n", testenv.Namespace, "deployment/claimcheck")
		n.WaitForRollout()
	})
	underLoad("eviction", func(n *Node) {
		pods := n.pods()
		evict := func(pod *corev1.Pod) error {
			return n.Client.SubResource("eviction").Create(n.T.Context(), pod, &policyv1.Eviction{})
		}
		kit.Eventually(n.T, func() error { return kit.Find(n.get("pdb/claimcheck", "{.status.disruptionsAllowed}"), "1") })
		kit.Must(n.T, evict(&pods[0]))
		kit.Contains(n.T, fmt.Sprint(evict(&pods[1])), "disruption budget")
		kit.Eventually(n.T, func() error { return evict(&pods[1]) })
		n.WaitForRollout()
	})
	underLoad("certificate rotation", func(n *Node) {
		// With less than a third of this life left, the present certificate is due.
		before := n.certificate()
		n.InstallClaimcheck("--set", "certificates.lifetime=8760h")
		for _, pod := range n.pods() {
			address := n.forward(pod.Status.PodIP + ":9443")
			kit.Eventually(n.T, func() error { return n.servesNewCertificate(address, before) })
		}
	})
	step("a killed Pod", func(n *Node) {
		load, victim := n.StartLoad(true), n.pods()[0]
		container := strings.TrimPrefix(victim.Status.ContainerStatuses[0].ContainerID, "containerd://")
		n.RunOnNode("ctr", "--address", "containerd.sock", "--namespace", "k8s.io", "task", "kill", "--signal", "SIGKILL", container)
		kit.Eventually(n.T, func() error {
			return kit.Find(n.get("pod/"+victim.Name, "{..restartCount} {..lastState..exitCode} {..containerStatuses[0].ready}"), "1 137 true")
		})
		// Requests fail until the Service has dropped it, but none gets a wrong verdict.
		load.End(math.MaxInt)
	})
	step("uninstall and reinstall, on the node's network", func(n *Node) {
		n.Policy("kept@", "solar@", "{enforce: {storage: {classes: [{exact: [disk@]}]}, conditions: [{expression: \"request.name == 'denied'\"}]}}")
		n.Admin().Run("helm", "uninstall", "claimcheck", "-n", testenv.Namespace, "--wait")
		kit.Eventually(n.T, func() error {
			return n.Client.Create(n.T.Context(), n.Claim("shop@/free", "storageClassName: other"), client.DryRunAll)
		})

		n.InstallClaimcheck("--set", "hostNetwork=true,replicas=1,ports.api=10443,ports.webhook=10444")
		kit.Must(n.T, n.WaitReady(n.T.Context()))
		if address := n.pods()[0].Status.PodIP; address != Address {
			n.T.Errorf("the Pod has the address %s", address)
		}
		n.As("alice").Create(n.Claim("shop@/denied", "storageClassName: disk@")).Is(reviewv1.ReasonStorageClassDeniedByRule)
		n.StartLoad(true).End(0)
		n.expectHealthy()
	})
}
