package server

import (
	"bytes"
	"io"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"
	"sigs.k8s.io/yaml"

	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/server/limit"
	"github.com/claimcheck/claimcheck/internal/server/metrics"
	"github.com/claimcheck/claimcheck/pkg/apis/bounds"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

const (
	// maxReviewBytes is kube-apiserver's own limit on a request.
	maxReviewBytes  = 3 << 20
	maxReviewValues = 100_000
)

// withLimits bounds the reviews in flight and their bodies. It must run after authorization, since
// a review takes the share of its namespace's Tenant.
func withLimits(next http.Handler, maxInFlight int, shareOf func(namespace string) string) http.Handler {
	limiter := limit.New(limit.Limits{InFlight: maxInFlight, Bytes: maxReviewBytes, Values: maxReviewValues, Lasting: true})
	return http.HandlerFunc(func(writer http.ResponseWriter, incoming *http.Request) {
		info, _ := request.RequestInfoFrom(incoming.Context())
		if incoming.Method != http.MethodPost {
			next.ServeHTTP(writer, incoming)
			return
		}
		// Even a small set can name hundreds of volumes, each of which is read from kube-apiserver.
		share := limit.Share{Name: shareOf(info.Namespace), TakesTurn: info.Resource == reviewv1.ClaimSetReviews}
		err := limiter.Serve(writer, incoming, share, func(writer http.ResponseWriter, body []byte) error {
			if err := checkQuantities(body, limit.IsYAML(incoming)); err != nil {
				return apierrors.NewBadRequest(err.Error())
			}
			buffered := *incoming
			buffered.Body = io.NopCloser(bytes.NewReader(body))
			next.ServeHTTP(writer, &buffered)
			return nil
		})
		if err != nil {
			code := responsewriters.ErrorNegotiated(err, codecs, reviewv1.SchemeGroupVersion, writer, incoming)
			metrics.Rejected.WithLabelValues("review", strconv.Itoa(code)).Inc()
		}
	})
}

// checkQuantities tries every kind of review: the library decodes a body as the kind that it claims
// to be, and only then compares that with the resource.
func checkQuantities(body []byte, isYAML bool) error {
	if isYAML {
		var err error
		if body, err = yaml.YAMLToJSON(body); err != nil {
			return err
		}
	}
	if !bounds.HasCostlyNumber(body) {
		return nil
	}
	for _, kind := range claims.Reviews() {
		if err := bounds.CheckQuantities(body, kind.New); err != nil {
			return err
		}
	}
	return nil
}
