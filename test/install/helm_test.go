// Package install installs claimcheck with real Helm and kubectl. No Pod runs: the binary is started
// with the arguments and service account of the installed Deployment.
package install

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/claimcheck/claimcheck/artifacts"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

var chart = kit.Path("artifacts/chart")

type release struct{ *kit.Scene }

func newRelease(t *testing.T, values ...string) release {
	return newReleaseWith(t, artifacts.TenantCRD, values...)
}

func newReleaseWith(t *testing.T, tenantCRD string, values ...string) release {
	t.Parallel()
	env := &testenv.Environment{}
	kit.StartControlPlane(t, env)
	r := release{kit.NewScene(t, env)}
	r.Admin().With(tenantCRD).Run("kubectl", "create", "-f", "-")
	r.Admin().Run("kubectl", "wait", "--for=condition=established", "crd", "--all")
	r.rollOut(values...)
	r.Tenant("solar@", "storageClasses: {default: disk@}", "shop@", "blog@")
	return r
}

func (r release) upgrade(values ...string) {
	args := []string{"upgrade", "--install", "claimcheck", chart, "-n", testenv.Namespace, "--create-namespace",
		"--set", fmt.Sprintf("service.apiPort=%d,service.webhookPort=%d", r.Ports.API, r.Ports.Webhook)}
	for _, value := range values {
		args = append(args, "--set", value)
	}
	r.Admin().Run("helm", args...)
}

// rollOut upgrades, and replaces the replica.
func (r release) rollOut(values ...string) {
	r.upgrade(values...)
	r.restart()
}

func (r release) restart() {
	kit.Must(r.T, r.RouteService(r.T.Context()))
	if r.Server != nil {
		r.Server.Kill()
	}
	var err error
	r.Server, err = r.StartReplica(r.T.Context(), r.Ports)
	kit.Must(r.T, err)
	kit.Must(r.T, r.WaitReady(r.T.Context()))
}

// tryForbidden returns what kubectl says to a claim of a forbidden class, and its exit status.
func (r release) tryForbidden(namespace string) (string, int) {
	return r.Admin().With(r.Text(`{"apiVersion":"v1","kind":"PersistentVolumeClaim","metadata":{"name":"data","namespace":"`+namespace+`"},
"spec":{"storageClassName":"other","selector":{},"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}}}}`)).
		Try("kubectl", "create", "--dry-run=server", "-o", "yaml", "-f", "-")
}

func (r release) awaitForbidden(namespace string, status int, want string) (output string) {
	kit.Eventually(r.T, func() error {
		var got int
		output, got = r.tryForbidden(namespace)
		if got != status {
			return errors.New(output)
		}
		return kit.Find(output, want)
	})
	return output
}

const registrations = "apiservices,mutatingwebhookconfigurations,validatingwebhookconfigurations"

// trustOf returns what the server writes into the chart's objects.
func trustOf(s *kit.Scene) string {
	return s.Admin().Run("kubectl", "get", registrations+",secrets", "-A", "-l", "app.kubernetes.io/name=claimcheck", "-o", `jsonpath={..caBundle} {..tls\.crt} {..service.path}`)
}

func TestLifeCycle(t *testing.T) {
	r := newRelease(t)
	r.As("alice").Create(r.Claim("shop@/data", "storageClassName: other")).Is(reviewv1.ReasonStorageClassForbidden)
	excluded := r.Admin().Run("kubectl", "get", registrations+",secrets", "-A", "-l", "velero.io/exclude-from-backup=true", "-o", "name")
	if strings.Count(excluded, "\n") != 4 {
		t.Errorf("excluded from backups:\n%s", excluded)
	}

	for _, kind := range []string{"mutatingwebhookconfiguration", "validatingwebhookconfiguration"} {
		kit.Contains(t, r.Admin().Run("kubectl", "get", kind, "claimcheck", "-o", "yaml"), `admissions.enforcer/disabled: "true"`)
	}

	// With the server gone, nothing could repair what an upgrade undoes.
	r.Server.Kill()
	before := trustOf(r.Scene)
	r.upgrade("webhooks.timeoutSeconds=7", "replicas=3")
	if after := trustOf(r.Scene); after != before || len(strings.Fields(before)) != 26 {
		t.Errorf("the upgrade changed the bundles, the paths or the Secret:\n%s\n%s", before, after)
	}

	r.rollOut()
	r.Admin().Run("helm", "uninstall", "claimcheck", "-n", testenv.Namespace, "--no-hooks")
	r.awaitForbidden("shop@", 0, "kind: PersistentVolumeClaim")
	kit.Lacks(t, r.Admin().Run("kubectl", "get", registrations+",clusterroles,clusterrolebindings", "-o", "name"), "/claimcheck", "review.claimcheck")
	r.Admin().Run("kubectl", "get", "tenant", r.Text("solar@"))
}

// The first release had plain paths, and its replicas serve no others.
func TestUpgradeFromPlainPaths(t *testing.T) {
	const hook, plain = "persistentvolumeclaims.validate", "/validate/persistentvolumeclaims"
	r := newRelease(t)
	r.Server.Kill()
	earlier := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: testenv.Namespace, Name: "earlier", Labels: map[string]string{"app.kubernetes.io/name": "claimcheck"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "claimcheck", Image: "none"}}},
	}
	r.Create(earlier)
	configurations := r.Admin().Run("kubectl", "get", "mutatingwebhookconfiguration,validatingwebhookconfiguration", "claimcheck", "-o", "yaml")
	r.Admin().With(regexp.MustCompile(`(path: /\w+/\w+)/.*`).ReplaceAllString(configurations, "$1")).Run("kubectl", "replace", "-f", "-")

	r.rollOut()
	r.awaitForbidden("shop@", 1, "denied the request")
	if path := r.WebhookPath(hook); path != plain {
		t.Fatalf("while an earlier replica serves, the path is %q", path)
	}

	kit.Must(t, r.Client.Delete(t.Context(), earlier))
	kit.Eventually(t, func() error {
		output, _ := r.tryForbidden("shop@")
		kit.Contains(t, output, "denied the request")
		return kit.Find(r.WebhookPath(hook), plain+"/")
	})
	r.Server.Kill()
	secret := r.WebhookPath(hook)
	r.upgrade()
	if path := r.WebhookPath(hook); path != secret {
		t.Errorf("the next upgrade changed the path %q to %q", secret, path)
	}
}

func TestObserveThenEnforce(t *testing.T) {
	r := newRelease(t, "enforcement.mode=observe")
	inShop, inBlog := r.Volume("shop@", "", "shop@/data"), r.Volume("blog@", "", "blog@/data")
	kit.Lacks(t, r.awaitForbidden("shop@", 0, "it would deny this (StorageClassForbidden)"), tenant.Label)
	kit.Contains(t, r.Metrics(r.Ports), `claimcheck_decisions_total{kind="PersistentVolumeClaim",path="observe",reason="StorageClassForbidden"}`)
	kit.Contains(t, kit.Read(t, r.Server.Log), `"stage":"observe"`)
	r.Tenant("broken@", "rules: 7")
	r.Server.Kill()
	r.awaitForbidden("shop@", 0, "kind: PersistentVolumeClaim")
	if r.Reload(inShop); len(inShop.Labels) > 0 {
		t.Errorf("a volume was labelled: %v", inShop.Labels)
	}

	r.rollOut("enforcement.mode=observe", r.Text("enforcement.namespaces={shop@}"))
	r.awaitForbidden("shop@", 1, "denied the request")
	r.awaitForbidden("blog@", 0, "it would deny this")
	r.WaitForOwner(inShop, "solar@")
	if r.Reload(inBlog); len(inBlog.Labels) > 0 {
		t.Errorf("a volume outside the roll-out was labelled: %v", inBlog.Labels)
	}

	r.rollOut()
	r.awaitForbidden("blog@", 1, "denied the request")
	r.WaitForOwner(inBlog, "solar@")
	kit.Eventually(t, func() error { return kit.Find(r.Metrics(r.Ports), "claimcheck_broken_policies 1") })
}

func TestReviewsOnly(t *testing.T) {
	r := newRelease(t, "webhooks.enabled=false", "labeller.enabled=false")
	r.As("alice").Await(r.Claim("shop@/data", "storageClassName: other"), reviewv1.ReasonStorageClassForbidden)
	r.awaitForbidden("shop@", 0, "kind: PersistentVolumeClaim")
	for _, resource := range []string{"persistentvolumes", "persistentvolumeclaims"} {
		r.Admin().Expect(1, "kubectl", "auth", "can-i", "patch", resource, "-A", "--as", "system:serviceaccount:claimcheck-system:claimcheck")
	}
	kit.Lacks(t, kit.Read(t, r.Server.Log), "forbidden")
}

func TestHandover(t *testing.T) {
	r := newRelease(t, "handover.users={cdi}")
	r.Tenant("wind@", "owners: []", "turbines@")
	r.Namespace("free@", "")
	for namespace, want := range map[string]string{"turbines@": "wind@", "free@": ""} {
		volume := r.Volume("for-"+namespace, kit.Of("solar@"), "shop@/clone")
		move := func(user string, status int) {
			r.Admin().Expect(status, "kubectl", "patch", "pv", volume.Name, "--as", user, "--as-group", "system:masters", "-p", r.Text(`{"spec":{"claimRef":{"namespace":"`+namespace+`"}}}`))
		}
		move("someone", 1)
		move("cdi", 0)
		moved := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: volume.Name}}
		if r.Reload(moved); moved.Labels[tenant.Label] != r.Text(want) {
			t.Errorf("handed to %s, the volume has the labels %v", namespace, moved.Labels)
		}
	}
}

func TestPlainManifest(t *testing.T) {
	t.Parallel()
	env := &testenv.Environment{}
	kit.StartControlPlane(t, env)
	s, manifest := kit.NewScene(t, env), kit.Path("artifacts/claimcheck.yaml")
	kit.Lacks(t, kit.Read(t, manifest), "insecureSkipTLSVerify", "kind: CustomResourceDefinition")
	kit.Lacks(t, s.Admin().Run("kubectl", "apply", "-f", manifest), "Warning")
	// The Service would lead to the manifest's own ports, which are not this test's.
	replica, err := env.StartReplica(t.Context(), env.Ports)
	kit.Must(t, err)
	kit.Must(t, env.WaitReplica(t.Context(), replica, env.Ports))
	replica.Kill()
	for _, mode := range []string{"--server-side=false", "--server-side=true"} {
		s.Admin().Run("kubectl", "apply", mode, "-f", manifest)
		if bundles := s.Admin().Run("kubectl", "get", registrations, "-o", "jsonpath={..caBundle} {..service.path}"); len(strings.Fields(bundles)) != 25 {
			t.Errorf("apply %s undid a bundle or a path: %s", mode, bundles)
		}
	}

	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: testenv.Namespace, Name: "claimcheck"}}
	s.Reload(deployment)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: testenv.Namespace, Name: "claimcheck"}, Spec: deployment.Spec.Template.Spec}
	pod.Spec.SecurityContext.RunAsUser = new(int64(1000670000))
	kit.Must(t, s.Client.Create(t.Context(), pod.DeepCopy(), client.DryRunAll))
	pod.Spec.Containers[0].SecurityContext = nil
	kit.Contains(t, fmt.Sprint(s.Client.Create(t.Context(), pod, client.DryRunAll)), `PodSecurity "restricted`)

	s.Admin().Run("kubectl", "delete", "--wait=false", "-f", manifest)
	kit.Lacks(t, s.Admin().Run("kubectl", "get", registrations, "-o", "name"), "claimcheck")
}

// The test plays the kubelet, which mounts the chart's ConfigMap.
func TestWarningsForAKindOfYourOwn(t *testing.T) {
	r := newRelease(t)
	r.Admin().Run("helm", "upgrade", "claimcheck", chart, "-n", testenv.Namespace, "--reuse-values", "--set-file", "claimMakers="+kit.Path("artifacts/examples/claim-maker.yaml"))
	mounted := r.Admin().Run("kubectl", "get", "configmap", "claimcheck-claim-makers", "-n", testenv.Namespace, "-o", `jsonpath={.data.makers\.yaml}`)
	r.ServerArgs = []string{"--claim-makers=" + kit.WriteFile(t, "makers.yaml", mounted)}
	r.restart()
	r.Apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: caches.example.com}, spec: {group: example.com, scope: Namespaced,
  names: {kind: Cache, plural: caches}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	cache := r.Text("{apiVersion: example.com/v1, kind: Cache, metadata: {name: hot, namespace: shop@}, spec: {disk: {size: 1Gi, class: other}}}")
	kit.Eventually(t, func() error {
		output, _ := r.Admin().With("---\n"+cache).Try("kubectl", "create", "--dry-run=server", "-f", "-")
		return kit.Find(output, `Warning: PersistentVolumeClaim "hot-0" would be denied (StorageClassForbidden)`)
	})
}
