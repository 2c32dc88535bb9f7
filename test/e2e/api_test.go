package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/kube-openapi/pkg/util/proto"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

func review(s *kit.Scene, kind, spec string) string {
	return s.Text(fmt.Sprintf("apiVersion: review.claimcheck.dev/v1alpha1\nkind: %s\nmetadata: {namespace: shop@}\nspec: %s\n", kind, spec))
}

// userWith returns a shell for a new user who is bound to the ClusterRole in shop@, and nowhere else.
func userWith(s *kit.Scene, role string) kit.Shell {
	name := s.Text(role + "@")
	s.Admin().Run("kubectl", "create", "rolebinding", name, "-n", s.Text("shop@"), "--clusterrole", role, "--user", name)
	kubeconfig, err := s.AddUser(name)
	kit.Must(s.T, err)
	shell := kit.Shell{T: s.T, Kubeconfig: kubeconfig}
	kit.Eventually(s.T, func() error {
		output, _ := shell.Try("kubectl", "auth", "can-i", "create", "storageaccessreviews", "-n", s.Text("shop@"))
		return kit.Find(output, "yes")
	})
	return shell
}

func TestUnprivilegedUser(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", "{}", "shop@")
	s.Volume("pv@", kit.Of("wind@")+",secret=label", "turbines/hidden")
	user := userWith(s, "claimcheck-review")
	question := review(s, "StorageAccessReview", "{claim: {spec: {volumeName: pv@}}}")

	answer := user.With(question).Run("kubectl", "create", "-f", "-", "-o", "yaml")
	kit.Contains(t, answer, "Warning: would be denied (CrossTenantVolume)", "allowed: false", s.Text("tenant: solar@"))
	kit.Lacks(t, answer, "wind", "secret", "turbines", "hidden", "detail", "managedFields")
	kit.Contains(t, s.Admin().With(question).Run("kubectl", "create", "-f", "-", "-o", "yaml"), "detail:", "wind")
	kit.Contains(t, s.Metrics(env.Ports), `apiserver_request_total{code="201",component="apiserver",dry_run="",group="review.claimcheck.dev",resource="storageaccessreviews"`)
	userWith(s, "edit").With(question).Run("kubectl", "create", "-f", "-")

	kit.Contains(t, user.With(strings.Replace(question, s.Text("shop@"), "default", 1)).Expect(1, "kubectl", "create", "-f", "-"), "Forbidden")
	kit.Contains(t, user.With(review(s, "StorageAccessReview", "{claim: {spec: {volumName: x}}}")).Expect(1, "kubectl", "create", "-f", "-"),
		`unknown field "spec.claim.spec.volumName"`)
	kit.Contains(t, user.Run("kubectl", "api-resources", "--api-group", reviewv1.GroupName, "-o", "wide"), "storageaccessreviews", "deviceclassreviews", "create")
	kit.Eventually(t, func() error {
		output, _ := user.Try("kubectl", "explain", "storageaccessreviews.spec.oldClaim")
		return kit.Find(output, "the stored claim")
	})

	// Bound in one namespace only, even "inspect" unlocks nothing.
	for _, shell := range []kit.Shell{user, userWith(s, "claimcheck-inspect")} {
		for _, extra := range []string{"user: bob", "assume: {namespaceLabels: {a: b}}", "groups: [g]"} {
			kit.Contains(t, shell.With(review(s, "DeviceClassReview", "{classNames: [a], "+extra+"}")).Expect(1, "kubectl", "create", "-f", "-"), "Forbidden", `"inspect"`)
		}
		kit.Lacks(t, shell.With(question).Run("kubectl", "create", "-f", "-", "-o", "yaml"), "wind")
	}
}

func TestWholeClusterOpenAPIParses(t *testing.T) {
	t.Parallel()
	kit.Eventually(t, func() error {
		document, err := discovery.NewDiscoveryClientForConfigOrDie(env.Config).OpenAPISchema()
		kit.Must(t, err)
		models, err := proto.NewOpenAPIData(document)
		kit.Must(t, err)
		if name := (reviewv1.StorageAccessReview{}).OpenAPIModelName(); models.LookupModel(name) == nil || strings.Contains(name, "/") {
			return fmt.Errorf("no usable model %q", name)
		}
		return nil
	})
}

func TestInspection(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", handoffPolicy+"\n- enforce: {devices: {classes: [{selector: {matchLabels: {broken: 'yes'}}}]}}")
	ask := func(kind, spec string) string {
		return s.Admin().With(review(s, kind, spec)).Run("kubectl", "create", "-f", "-", "-o", "jsonpath={.status}")
	}
	handoff := func(user string) string {
		return ask("StorageAccessReview", `{claim: {metadata: {name: orders}, spec: {volumeName: future@}}, operation: UPDATE, trace: true, user: "`+user+`",
  assume: {namespaceLabels: {capsule.clastix.io/tenant: solar@, storage-profile: restore},
    volume: {metadata: {name: future@}, spec: {claimRef: {namespace: staging@, name: shop@-tmp}}}}}`)
	}
	kit.Contains(t, handoff("system:serviceaccount:staging@:velero"), `"allowed":true`, `"rule":{"action":"allow","index":0,"name":"temporary"}`,
		`"matched":true`, `"index":1`, `"step":"scope"`)
	kit.Contains(t, handoff("alice"), `"allowed":false`, "VolumeNotGranted", `"step":"audience"`)

	const inSolar = "namespaceLabels: {capsule.clastix.io/tenant: solar@}"
	kit.Contains(t, ask("DeviceClassReview", "{classNames: [future], assume: {"+inSolar+"}}"), "DeviceClassNotFound")
	kit.Contains(t, ask("DeviceClassReview", "{classNames: [future], assume: {"+inSolar+", deviceClasses: [{metadata: {name: future, labels: {broken: 'yes'}}, spec: {}}]}}"),
		"DeviceClassDeniedByRule")
	kit.Contains(t, ask("StorageAccessReview", "{claim: {}, assume: {"+inSolar+", tenant: {metadata: {name: solar@}, spec: {storageClasses: {default: home}}}}}"),
		`"allowed":true`, `"storageClassName":"home"`)
}

func TestBadReviews(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", "{}", "shop@")
	via, err := rest.HTTPClientFor(env.Config)
	kit.Must(t, err)
	const storage, devices = reviewv1.StorageAccessReviews, reviewv1.DeviceClassReviews
	const shapeless = `{"metadata":{"name":"a"},"spec":{"devices":{"requests":[{"name":"a"}]}}}`
	for _, test := range []struct {
		resource, body string
		status         int
		want           string
	}{
		{storage, `{}`, 422, "spec.claim: Required"},
		{storage, `{"spec":{"claim":{},"operation":"DELETE"}}`, 422, "spec.operation"},
		{storage, `{"spec":{"claim":{},"oldClaim":{}}}`, 422, "spec.oldClaim"},
		{storage, `{"spec":{"claim":{"metadata":{"namespace":"other"}}}}`, 422, "spec.claim.metadata.namespace"},
		{storage, `{"spec":{"claim":{"kind":"Pod"}}}`, 422, "spec.claim.kind"},
		{storage, `{"spec":{"claim":{},"groups":["g"]}}`, 422, "spec.user"},
		{storage, `{"spec":{"claim":{},"assume":{"volume":{}}}}`, 422, "spec.assume.volume.metadata.name"},
		{storage, `{"spec":{"claim":{},"assume":{"limitRanges":[{"metadata":{"name":"l"},"spec":{"limits":[` + strings.Repeat("{},", 1000) + `{}]}}]}}}`, 422, "1000 entries"},
		{storage, `{"spec":{"claim":{},"assume":{"tenant":[]}}}`, 422, "spec.assume.tenant"},
		{storage, `{"spec":{"claim":{"spec":{"volumeName":7}}}}`, 400, "spec.claim.spec.volumeName"},
		{storage, `{"metadata":{"namespace":"other"},"spec":{"claim":{}}}`, 400, "namespace"},
		{storage, `{"apiVersion":"review.claimcheck.dev/v1alpha1","kind":"DeviceClassReview","spec":{"classNames":["a"]}}`, 400, "StorageAccessReview"},
		{storage, `{"spec":{"claim":{"spec":{"resources":{"requests":{"storage":"1e-999999999"}}}}}}`, 400, "spec.claim.spec.resources.requests.storage: a quantity"},
		{storage, `{"spec":{"claim":{"metadata":{"labels":{"commit":"1e999999"}},"spec":{"volumeName":"absent"}}}}`, 201, `"commit":"1e999999"`},
		{storage, `{"spec":`, 400, "unexpected end"},
		{storage, ``, 400, "unexpected end"},
		{storage, `{"spec":{"claim":{"spec":{"volumeName":"absent"}}},"status":{"allowed":true,"audits":[{"index":9}]}}`, 201, `"status":{"allowed":false`},
		{storage, strings.Repeat(`{"spec":`, 20_000), 400, "exceeded max depth"},
		{storage, `{"spec":{"assume":{"storageClasses":[` + strings.Repeat("{},", 500_000) + `{}]}}}`, 413, "values"},
		{devices, `{"spec":{"claim":{},"oldClaim":{"apiVersion":"resource.k8s.io/v1beta1"}}}`, 422, "spec.oldClaim.apiVersion"},
		{devices, `{"spec":{"complete":true,"outlook":true,"claim":` + shapeless + `,"oldClaim":` + shapeless + `}}`, 422, "spec.oldClaim.spec.devices.requests[0]"},
		{devices, `{"spec":{}}`, 422, "one of spec.claim"},
		{devices, `{"spec":{"claim":{},"classNames":["a"]}}`, 422, "only one of"},
		{devices, `{"spec":{"classNames":["a","Not A Name"]}}`, 422, "spec.classNames[1]"},
		{devices, `{"spec":{"claim":{"spec":{"devices":{"requests":[{"name":"r","deviceClassName":"v1beta1-shape"}]}}}}}`, 422, "spec.claim.spec.devices.requests[0]"},
	} {
		url := strings.TrimSuffix(env.Config.Host, "/") + s.Text("/apis/review.claimcheck.dev/v1alpha1/namespaces/shop@/") + test.resource
		status, reply, err := s.Send(via, http.MethodPost, url, strings.NewReader(test.body))
		kit.Must(t, err)
		if status != test.status || !strings.Contains(reply, test.want) || strings.Contains(reply, `"allowed":true`) {
			t.Errorf("%.100s: got %d %.400s, want %d with %q", test.body, status, reply, test.status, test.want)
		}
	}
}

func TestOnlyKubeAPIServerSpeaksForOthers(t *testing.T) {
	s := newScene(t)
	s.Namespace("shop@", "")
	s.As("alice").Await(s.Claim("shop@/data", ""), kit.Allowed)
	kubeconfig, err := s.AddUser("front-proxy-client")
	kit.Must(t, err)
	user, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	kit.Must(t, err)
	for _, config := range []*rest.Config{user, rest.AnonymousClientConfig(user)} {
		impostor := &testenv.Environment{Config: config, Client: s.Client}
		direct, err := impostor.Direct(t.Context())
		kit.Must(t, err)
		for range 2 {
			url := fmt.Sprintf("https://127.0.0.1:%d/apis/review.claimcheck.dev/v1alpha1/namespaces/default/storageaccessreviews", env.Ports.API)
			request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(`{"spec":{"claim":{}}}`))
			kit.Must(t, err)
			request.Header = http.Header{"X-Remote-User": {"admin"}, "X-Remote-Group": {"system:masters"}}
			response, err := direct.Do(request)
			kit.Must(t, err)
			if response.Body.Close(); response.StatusCode != http.StatusForbidden {
				t.Errorf("a caller who named a user in the headers got %s", response.Status)
			}
		}
	}
}
