package server

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
	"github.com/claimcheck/claimcheck/test/cost"
)

// answering decodes, answers and encodes a review with the codecs that the library's route uses.
func answering(responder claims.Responder, kind claims.Review) http.Handler {
	return http.HandlerFunc(func(writer http.ResponseWriter, incoming *http.Request) {
		codec, _ := runtime.SerializerInfoForMediaType(codecs.SupportedMediaTypes(), incoming.Header.Get("Content-Type"))
		body, _ := io.ReadAll(incoming.Body)
		review := kind.New()
		kinds, _, _ := scheme.ObjectKinds(review)
		// The route refuses another kind only after it has decoded it.
		if decoded, _, err := codec.StrictSerializer.Decode(body, &kinds[0], review); err != nil || decoded != review {
			return
		}
		review.SetNamespace("shop")
		if responder.Respond(incoming.Context(), authenticationv1.UserInfo{}, kind, review) == nil {
			_ = codec.Serializer.Encode(review, writer)
		}
	})
}

// FuzzReview holds that no body crashes the review endpoint, or costs out of proportion.
func FuzzReview(f *testing.F) {
	for _, body := range []string{
		`{"spec":{"claim":{"spec":{"resources":{"requests":{"storage":"1e-999999999","other":"5e9"}},"volumeName":"pv"}}}}`,
		`{"spec":{"claim":{"spec":{"devices":{"requests":[{"exactly":{"deviceClassName":"a","capacity":{"requests":{"m":"1e-99"}}}}]}}},"trace":true}}`,
		`{"apiVersion":"review.claimcheck.dev/v1alpha1","kind":"DeviceClassReview","spec":{"claim":{"spec":{"devices":{"requests":[{"exactly":{"capacity":{"requests":{"m":"1e-999999999"}}}}]}}}}}`,
		`{"spec":{"classNames":["a"],"assume":{"tenant":{"metadata":{"name":"solar"},"spec":{"rules":[{"enforce":{"devices":{"classes":[{"exp":"[a-z]{1,1000}"}]}}}]}}}}}`,
		"spec: {claim: {metadata: {finalizers: [&a " + strings.Repeat("x", 100_000) + strings.Repeat(", *a", 3000) + "]}}}",
		`{"spec":{"outlook":true,"complete":true,"consumed":{"volumes":["a"]},"assume":{"resourceQuotas":[{"metadata":{"name":"q"},"spec":{"hard":{"requests.storage":"1"}}}]},` +
			`"items":[{"count":2000000000,"storage":{"claim":{"metadata":{"name":"a"},"spec":{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1"}}}}}},` +
			`{"storage":{"operation":"UPDATE","claim":{},"oldClaim":{}}},{"device":{"claim":{"spec":{"devices":{"requests":[{}]}}},"oldClaim":{}}}]}}`,
		`{"spec":{"complete":true,"claim":{"spec":{"devices":{"requests":[{"name":"` + strings.Repeat("a", 100_000) + `","firstAvailable":[` + strings.Repeat("{},", 9000) + `{}]}]}}}}}`,
		"a: &a [x, x, x]\nb: &b [*a, *a, *a]\nspec: {claim: {metadata: {labels: &l {k: v}, annotations: {<<: *l}}}}",
	} {
		f.Add(body)
	}
	state := &memory.Objects{}
	state.Add(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{tenant.Label: "solar"}}},
		&tenant.Tenant{ObjectMeta: metav1.ObjectMeta{Name: "solar"}, Spec: []byte(`{"storageClasses":{"default":"a"},"deviceClasses":{}}`)})
	responder := claims.Responder{Engine: engine.New(nil, engine.DefaultOptions()), Cluster: state.Over(nil)}
	f.Fuzz(func(t *testing.T, body string) {
		for _, kind := range claims.Reviews() {
			handler := withLimits(answering(responder, kind), 8, func(namespace string) string { return namespace })
			ctx := request.WithRequestInfo(t.Context(), &request.RequestInfo{Resource: kind.Resource()})
			for _, contentType := range []string{runtime.ContentTypeJSON, runtime.ContentTypeYAML} {
				incoming := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", strings.NewReader(body))
				incoming.Header.Set("Content-Type", contentType)
				cost.Within(t, 128<<20+3000*len(body), func() { handler.ServeHTTP(httptest.NewRecorder(), incoming) })
			}
		}
	})
}
