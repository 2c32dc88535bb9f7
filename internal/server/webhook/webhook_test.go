package webhook

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

const (
	claimObject = `{"apiVersion":"v1","kind":"PersistentVolumeClaim","metadata":{"namespace":"shop"},"spec":{"volumeName":"theirs","fromTheFuture":1}}`
	claimReview = `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"1","kind":{"version":"v1","kind":"PersistentVolumeClaim"},` +
		`"namespace":"shop","operation":"CREATE","object":` + claimObject + `,"oldObject":null}}`
)

func newHandler() http.Handler {
	state := &memory.Objects{}
	state.Add(&tenant.Tenant{ObjectMeta: metav1.ObjectMeta{Name: "solar"}},
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{tenant.Label: "solar"}}},
		&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "theirs", Labels: map[string]string{tenant.Label: "wind"}}})
	return NewHandler(Config{Engine: engine.New(state.Over(nil), engine.DefaultOptions()), Tokens: oneToken{}, ShareOf: func(namespace string) string { return namespace }})
}

type oneToken struct{}

func (oneToken) Accepts(token string) bool { return token == "secret" }
func (oneToken) Expose(string)             {}

// untouchable fails the test if it is read.
type untouchable struct{ t *testing.T }

func (u untouchable) Read([]byte) (int, error) {
	u.t.Error("a stranger's body was read")
	return 0, io.EOF
}

func TestAStrangerGetsNothing(t *testing.T) {
	for _, path := range []string{"/", "/validate/persistentvolumeclaims", "/validate/persistentvolumeclaims/", "/validate/persistentvolumeclaims/guess", "/validate/pods/secret"} {
		recorder := httptest.NewRecorder()
		newHandler().ServeHTTP(recorder, httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, untouchable{t}))
		if recorder.Code != http.StatusUnauthorized || recorder.Header().Get("Connection") != "close" {
			t.Errorf("%s: got %d %s", path, recorder.Code, recorder.Body)
		}
	}
}

func TestARequestTakesTheShareOfItsNamespace(t *testing.T) {
	w := newHandler().(*webhooks)
	for body, want := range map[string]string{
		claimReview: "shop",
		`{"request":{"name":"\"namespace\":\"x\"","namespace":"shop","operation":"CREATE","object":{`: "shop",
		`{"request":{"name":"pv","operation":"UPDATE","object":{"namespace":"shop"}}}`:                "",
		`{"request":{"name":"xxxxxxxx`: "unreadable",
	} {
		if got := w.shareOfRequest([]byte(body)); got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

func post(t *testing.T, handler http.Handler, stage, body string) (*httptest.ResponseRecorder, *admissionv1.AdmissionResponse) {
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/"+stage+"/persistentvolumeclaims/secret", strings.NewReader(body)))
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(recorder.Body.Bytes(), &review); recorder.Code == http.StatusOK && (err != nil || review.Response == nil) {
		t.Fatalf("the reply is no AdmissionReview: %s", recorder.Body)
	}
	return recorder, review.Response
}

func TestStages(t *testing.T) {
	handler := newHandler()
	const patch = `[{"op":"add","path":"/spec/selector","value":{"matchExpressions":[{"key":"capsule.clastix.io/tenant","operator":"In","values":["solar"]}]}}]`
	if _, got := post(t, handler, "mutate", claimReview); !got.Allowed || string(got.Patch) != patch {
		t.Errorf("mutate: %+v, with the patch %s", got, got.Patch)
	}
	if reply, got := post(t, handler, "validate", claimReview); got.Allowed || got.UID != "1" || got.Result.Code != http.StatusForbidden ||
		got.AuditAnnotations["reason"] != "CrossTenantVolume" || strings.Contains(reply.Body.String(), "wind") {
		t.Errorf("validate: %s", reply.Body)
	}
	if _, got := post(t, handler, "observe", claimReview); !got.Allowed || got.Patch != nil || len(got.Warnings) != 1 || got.AuditAnnotations["reason"] != "CrossTenantVolume" {
		t.Errorf("observe: %+v", got)
	}
}

func TestCommasInAStringAreNoValues(t *testing.T) {
	if reply, got := post(t, newHandler(), "mutate", strings.Replace(claimReview, ":1}", `:"`+strings.Repeat(",", 250_000)+`"}`, 1)); got == nil || !got.Allowed {
		t.Error(reply.Body)
	}
}

func TestMalformedReviews(t *testing.T) {
	handler := newHandler()
	change := func(from, to string) string { return strings.Replace(claimReview, from, to, 1) }
	for _, test := range []struct {
		body, want string
		status     int
	}{
		{"", "EOF", 400},
		{"null", "apiVersion", 400},
		{claimReview[:150], "EOF", 400},
		{claimReview + "{}", "after top-level value", 400},
		{change("admission.k8s.io/v1", "admission.k8s.io/v1beta1"), "apiVersion", 400},
		{change(`"request"`, `"Request"`), "request.uid", 400},
		{change("PersistentVolumeClaim", "Pod"), "request.kind", 400},
		{change("CREATE", "DELETE"), "request.operation", 400},
		{change("CREATE", "UPDATE"), "request.oldObject", 400},
		{change(`"oldObject":null`, `"oldObject":`+claimObject), "request.oldObject", 400},
		{change(claimObject, "null"), "request.object", 400},
		{change(claimObject, "{}"), "request.object", 400},
		{change(`"theirs"`, `"theirs","resources":{"requests":{"storage":"1e-999999999"}}`), "spec.resources.requests.storage: a quantity", 400},
		{change(`"theirs"`, "7"), "/request/object/spec/volumeName", 400},
		{change(`"theirs"`, `"theirs","volumeName":""`), "duplicate", 400},
		{change(`"namespace":"shop","op`, `"namespace":"free","op`), "request.namespace", 400},
		{change(":1}", ":"+strings.Repeat("[", 20_000)), "depth", 400},
		{change(":1}", ":["+strings.Repeat("{},", 100_000)+"1]}"), "values", 413},
		{change(":1}", `:"`+strings.Repeat("x", limits.Bytes)+`"}`), "bytes", 413},
	} {
		if reply, _ := post(t, handler, "validate", test.body); reply.Code != test.status || !strings.Contains(reply.Body.String(), test.want) {
			t.Errorf("%.300s:\ngot %d %.300s, want %d with %q", test.body, reply.Code, reply.Body, test.status, test.want)
		}
	}
}

// FuzzReview holds that no body crashes the handler, and that what is allowed names no volume.
func FuzzReview(f *testing.F) {
	f.Add(claimReview)
	f.Add(strings.NewReplacer("CREATE", "UPDATE", "null", claimObject).Replace(claimReview))
	handler := newHandler()
	f.Fuzz(func(t *testing.T, body string) {
		post(t, handler, "mutate", body)
		if _, response := post(t, handler, "validate", body); response != nil && response.Allowed {
			r, err := decode([]byte(body), kinds.PersistentVolumeClaim)
			if err != nil || r.Operation == admissionv1.Create && r.Object.(*corev1.PersistentVolumeClaim).Spec.VolumeName != "" {
				t.Errorf("allowed: %s", body)
			}
		}
	})
}
