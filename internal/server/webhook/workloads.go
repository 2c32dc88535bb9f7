package webhook

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/server/limit"
	"github.com/claimcheck/claimcheck/internal/server/metrics"
)

// warningTimeout is below the two seconds after which kube-apiserver goes on without an answer.
const warningTimeout = 1500 * time.Millisecond

// warningLimits are apart from admission's, so that no flood of workloads costs a claim its place.
var warningLimits = limit.Limits{InFlight: 64, Bytes: 1 << 20, Values: 20_000}

var warning = stage{name: "warn", observes: true}

// serveWarning never refuses. What it cannot answer in time passes without a warning.
func (w *webhooks) serveWarning(writer http.ResponseWriter, incoming *http.Request) error {
	ctx, cancel := context.WithTimeout(incoming.Context(), warningTimeout)
	defer cancel()
	share := limit.Share{FromBody: w.shareOfRequest, TakesTurn: true}
	return w.warningLimiter.Serve(writer, incoming.WithContext(ctx), share, func(writer http.ResponseWriter, body []byte) error {
		started := time.Now()
		r, err := w.decodeWorkload(body)
		if err != nil {
			return apierrors.NewBadRequest("malformed AdmissionReview: " + err.Error())
		}
		warnings, err := w.Warner.Warnings(ctx, r.UserInfo, r.Object, r.OldObject)
		metrics.Decided(warning.name, "workload", started, "", err)
		if err != nil {
			klog.V(1).InfoS("Cannot forecast a workload's claims", "kind", r.Kind.Kind, "object", klog.KObj(r.Object), "err", err)
		}
		return respond(writer, r.UID, warning, &answer{Verdict: allowed, warnings: append(warnings, answerToProbe(warning, r)...)}, nil)
	})
}

// decodeWorkload reads the kind first, since one path serves all.
func (w *webhooks) decodeWorkload(body []byte) (*request, error) {
	var header struct {
		Request struct {
			Kind metav1.GroupVersionKind `json:"kind"`
		} `json:"request"`
	}
	if err := json.Unmarshal(body, &header); err != nil {
		return nil, err
	}
	gvk := schema.GroupVersionKind(header.Request.Kind)
	kind, known := w.Warner.Makers.Kind(gvk)
	if !known {
		kind = kinds.Named(gvk.Kind)
	}
	if kind == nil || kind.Role != kinds.Workload {
		return nil, errors.New("request.kind: must be a kind of workload")
	}
	return decode(body, kind)
}
