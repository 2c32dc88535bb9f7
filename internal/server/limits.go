package server

import (
	"bytes"
	"io"
	"net/http"
	"strconv"

	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/claimcheck/claimcheck/internal/server/limit"
	"github.com/claimcheck/claimcheck/internal/server/metrics"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

const (
	// maxReviewBytes is kube-apiserver's own limit on a request.
	maxReviewBytes  = 3 << 20
	maxReviewValues = 40_000
)

// withLimits bounds the reviews in flight and their bodies. It must run after authentication.
func withLimits(next http.Handler, maxInFlight int) http.Handler {
	gate, bodies := limit.NewGate(maxInFlight, maxInFlight/2), limit.NewBodies(maxReviewBytes, maxReviewValues)
	serve := func(writer http.ResponseWriter, incoming *http.Request) error {
		caller, _ := request.UserFrom(incoming.Context())
		if err := gate.Enter(caller.GetName()); err != nil {
			return err
		}
		defer gate.Leave(caller.GetName())
		return bodies.With(writer, incoming, func(body []byte) {
			buffered := *incoming
			buffered.Body = io.NopCloser(bytes.NewReader(body))
			next.ServeHTTP(writer, &buffered)
		})
	}
	return http.HandlerFunc(func(writer http.ResponseWriter, incoming *http.Request) {
		if incoming.Method != http.MethodPost {
			next.ServeHTTP(writer, incoming)
		} else if err := serve(writer, incoming); err != nil {
			code := responsewriters.ErrorNegotiated(err, codecs, reviewv1.SchemeGroupVersion, writer, incoming)
			metrics.Rejected.WithLabelValues("review", strconv.Itoa(code)).Inc()
		}
	})
}
