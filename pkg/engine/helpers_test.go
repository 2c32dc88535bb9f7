package engine_test

import (
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/claimcheck/claimcheck/internal/state/memory"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse[T any](t testing.TB, text string) *T {
	t.Helper()
	parsed := new(T)
	must(t, yaml.UnmarshalStrict([]byte(text), parsed))
	return parsed
}

func solar(t testing.TB, spec string) *tenant.Tenant {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(spec))
	must(t, err)
	return &tenant.Tenant{ObjectMeta: metav1.ObjectMeta{Name: "solar"}, Spec: encoded}
}

// newEngine knows the Tenant solar, its namespace shop, the unlabelled volume pv, and the objects.
func newEngine(t testing.TB, spec string, objects ...engine.Object) *engine.Engine {
	t.Helper()
	state := &memory.Objects{}
	state.Add(solar(t, spec), shop(t, "{}"), parse[corev1.PersistentVolume](t, "metadata: {name: pv}"))
	state.Add(objects...)
	return engine.New(state.Over(nil), engine.DefaultOptions())
}

func shop(t testing.TB, annotations string) *corev1.Namespace {
	return parse[corev1.Namespace](t, "metadata: {name: shop, labels: {capsule.clastix.io/tenant: solar, tier: gold}, annotations: "+annotations+"}")
}

func creation(namespace string, user authenticationv1.UserInfo) engine.Request {
	return engine.Request{Operation: admissionv1.Create, Namespace: namespace, User: user}
}

var alice = authenticationv1.UserInfo{Username: "alice", Groups: []string{"staff"}}

func deviceRequest(user authenticationv1.UserInfo, class string) engine.ClaimRequest {
	claim := &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "gpu"}}
	claim.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Name: "r", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: class}}}
	return engine.ClaimRequest{Request: creation("shop", user), Object: claim}
}

func volumeRequest() engine.ClaimRequest {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "data"}}
	claim.Spec.VolumeName = "pv"
	return engine.ClaimRequest{Request: creation("shop", alice), Object: claim}
}
