package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/claimcheck/claimcheck/test/kit"
)

const scratchVolume = "volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: disk@, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]"

// withDefaults gets defaults from Kubernetes, which must not pass for a change.
const withDefaults = "initContainers: [{name: side, image: none, restartPolicy: Always, readinessProbe: {grpc: {port: 9000}}, env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}]"

// runDeploymentController is for one test at a time, since the others make their Pods themselves.
func runDeploymentController(t *testing.T) {
	controller, err := env.Run("deployments", filepath.Join(env.Assets, "kube-controller-manager"),
		[]string{"--kubeconfig=" + env.Kubeconfig, "--secure-port=0", "--leader-elect=false", "--controllers=deployment,replicaset"}, nil)
	kit.Must(t, err)
	t.Cleanup(controller.Kill)
}

// playKubelet makes each Pod ready that has its claim. It counts the Pods by their revision.
func playKubelet(s *kit.Scene) map[string]int {
	var pods corev1.PodList
	kit.Must(s.T, s.Client.List(s.T.Context(), &pods, client.InNamespace(s.Text("shop@"))))
	ready := client.RawPatch(types.MergePatchType, []byte(`{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`))
	counts := map[string]int{}
	for _, pod := range pods.Items {
		state := "pending"
		if s.Client.Get(s.T.Context(), client.ObjectKey{Namespace: pod.Namespace, Name: pod.Name + "-tmp"}, &corev1.PersistentVolumeClaim{}) == nil {
			state = "ready"
			kit.Must(s.T, client.IgnoreNotFound(s.Client.Status().Patch(s.T.Context(), &pod, ready)))
		}
		counts[pod.Spec.Hostname+" "+state]++
	}
	return counts
}

func TestARollOutHangsWhereItsSurgeIsRefused(t *testing.T) {
	runDeploymentController(t)
	for name, test := range map[string]struct {
		replicas int
		strategy string
		hangs    bool
	}{
		"three Pods":        {3, "{}", true},
		"four Pods":         {4, "{}", false},
		"none unavailable":  {4, "{rollingUpdate: {maxUnavailable: 0}}", true},
		"one unavailable":   {1, "{rollingUpdate: {maxUnavailable: 1}}", false},
		"no surge":          {1, "{rollingUpdate: {maxSurge: 0}}", false},
		"all are recreated": {1, "{type: Recreate}", false},
	} {
		t.Run(name, func(t *testing.T) {
			s := kit.NewScene(t, env)
			editor := shopWithQuota(s, fmt.Sprint("persistentvolumeclaims: ", test.replicas))
			revision := func(name string) string {
				return file(s, fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop@}, spec: {replicas: %d, strategy: %s, %s}}",
					test.replicas, test.strategy, podTemplate("schedulerName: none, hostname: "+name+", "+scratchVolume+", "+withDefaults)))
			}
			await := func(pods string) {
				kit.Eventually(t, func() error { return kit.Find(fmt.Sprint(playKubelet(s)), fmt.Sprintf(pods, test.replicas)) })
			}
			editor.Run("kubectl", "apply", "-f", revision("old"))
			await("map[old ready:%d]")
			kit.Lacks(t, editor.Run("kubectl", "claimcheck", "check", "-f", revision("old")), "one more Pod")
			if !test.hangs {
				editor.Run("kubectl", "claimcheck", "check", "-f", revision("new"))
				kit.Lacks(t, editor.Run("kubectl", "apply", "-f", revision("new")), "Warning")
				await("map[new ready:%d]")
				return
			}
			kit.Eventually(t, func() error {
				output, _ := editor.Try("kubectl", "claimcheck", "check", "-f", revision("new"))
				return errors.Join(kit.Find(output, "QuotaExceeded"), kit.Find(output, "one more Pod"))
			})
			// The number is an autoscaler's if the manifest has none.
			scaled := file(s, strings.Replace(kit.Read(t, revision("new")), fmt.Sprintf("replicas: %d,", test.replicas), "", 1))
			kit.Contains(t, editor.Expect(1, "kubectl", "claimcheck", "check", "-f", scaled), "QuotaExceeded")
			kit.Contains(t, editor.Run("kubectl", "apply", "-f", revision("new")), "would be denied (QuotaExceeded)")
			kit.Eventually(t, func() error {
				return kit.Find(editor.Run("kubectl", "get", "events", "-n", s.Text("shop@")), "exceeded quota")
			})
			await("map[new pending:1 old ready:%d]")
		})
	}
}

func TestADaemonSetCountsOnEachOfItsNodes(t *testing.T) {
	s := kit.NewScene(t, env)
	editor := shopWithQuota(s, "persistentvolumeclaims: 2")
	daemons := func(spec string) string {
		return file(s, "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent, namespace: shop@}, spec: {"+podTemplate(spec)+"}}")
	}
	kit.Contains(t, editor.Expect(1, "kubectl", "claimcheck", "check", "--fail-on", "unchecked", "-f", daemons(scratchVolume)), "a Pod on each of its nodes")
	editor.Run("kubectl", "apply", "-f", daemons(""))
	s.Admin().Run("kubectl", "patch", "daemonset/agent", "-n", s.Text("shop@"), "--subresource", "status", "-p", `{"status":{"desiredNumberScheduled":3}}`)
	kit.Contains(t, editor.Expect(1, "kubectl", "claimcheck", "check", "-f", daemons(scratchVolume)), "0 used, 2 added, 2 allowed; 1 more refused")
	kit.Contains(t, editor.Run("kubectl", "claimcheck", "check", "-f", daemons("nodeSelector: {gpu: a}, "+scratchVolume)), "a Pod on each of its nodes")
	editor.Run("kubectl", "claimcheck", "check", "--fail-on", "unchecked", "--policy-only", "-f", daemons(scratchVolume))
}
