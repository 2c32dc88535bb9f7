// Package webhook carries AdmissionReviews to the engine, and its patch or verdict back.
//
// The path is /STAGE/RESOURCE. The stage is mutate, validate, or observe, which runs both, changes
// and refuses nothing, and reports what it would have refused.
package webhook

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/claimcheck/claimcheck/internal/server/events"
	"github.com/claimcheck/claimcheck/internal/server/limit"
	"github.com/claimcheck/claimcheck/internal/server/metrics"
	"github.com/claimcheck/claimcheck/pkg/apis/review/validation"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

const (
	// maxBodyBytes holds an old and a new object of kube-apiserver's own limit, 3 MiB.
	maxBodyBytes  = 7 << 20
	maxBodyValues = 200_000

	maxInFlight             = 1024
	maxInFlightPerNamespace = 256
)

// Config is what the webhooks need.
type Config struct {
	Engine *engine.Engine
	// Confirmed is the same engine on a state that reads namespaces live.
	Confirmed *engine.Engine
	// Authorizer says who may update a Tenant.
	Authorizer authorizer.UnconditionalAuthorizer
	// Record and BindingRefused must not block.
	Record         func(events.Event)
	BindingRefused func(claim *corev1.ObjectReference, tenant string)
	// CapsuleGuardsNamespaces reports whether Capsule's own namespace webhook is registered.
	CapsuleGuardsNamespaces func(context.Context) (bool, error)
	// TenantCaveats returns warnings for whoever saves a Tenant.
	TenantCaveats func() []string
}

type webhooks struct {
	Config
	mux    *http.ServeMux
	bodies *limit.Bodies
	gate   *limit.Gate
}

type stage struct {
	name     string
	runs     engine.Stage
	observes bool
}

var stages = []stage{{"mutate", engine.Mutate, false}, {"validate", engine.Validate, false}, {"observe", engine.Admit, true}}

// NewHandler serves every webhook.
func NewHandler(config Config) http.Handler {
	w := &webhooks{Config: config, mux: http.NewServeMux(), bodies: limit.NewBodies(maxBodyBytes, maxBodyValues), gate: limit.NewGate(maxInFlight, maxInFlightPerNamespace)}
	core := []string{"v1"}
	handle(w, kind{"persistentvolumeclaims", "PersistentVolumeClaim", core, true}, w.volumeClaim)
	handle(w, kind{"resourceclaims", "ResourceClaim", validation.DeviceAPIVersions, true}, w.resourceClaim)
	handle(w, kind{"resourceclaimtemplates", "ResourceClaimTemplate", validation.DeviceAPIVersions, true}, w.resourceClaimTemplate)
	handle(w, kind{"persistentvolumes", "PersistentVolume", core, false}, w.volume)
	handle(w, kind{"namespaces", "Namespace", core, false}, w.namespace)
	handle(w, kind{tenant.Resource, tenant.Kind, []string{tenant.SchemeGroupVersion.String()}, false}, w.tenant)
	return w.mux
}

// handle serves the stages of one kind, whose objects are of type T.
func handle[T engine.Object](w *webhooks, k kind, decide func(context.Context, stage, *request[T]) (answer, error)) {
	for _, s := range stages {
		admit := func(ctx context.Context, writer http.ResponseWriter, body []byte) error {
			started := time.Now()
			r, err := decode[T](body, k)
			if err != nil {
				return apierrors.NewBadRequest("malformed AdmissionReview: " + err.Error())
			}
			if err := w.gate.Enter(r.Namespace); err != nil {
				return err
			}
			defer w.gate.Leave(r.Namespace)
			a, err := decide(ctx, s, r)
			metrics.Decided(s.name, k.name, started, a.Reason, err)
			w.report(s, &r.attributes, r.Object, &a, err)
			return respond(writer, r.UID, s, &a, err)
		}
		w.mux.HandleFunc("POST /"+s.name+"/"+k.resource, func(writer http.ResponseWriter, incoming *http.Request) {
			var failure error
			if err := w.bodies.With(writer, incoming, func(body []byte) { failure = admit(incoming.Context(), writer, body) }); err != nil {
				failure = err
			}
			if refused, ok := errors.AsType[*apierrors.StatusError](failure); ok {
				reject(writer, refused)
			}
		})
	}
}

// reject answers a request that never reached the engine.
func reject(writer http.ResponseWriter, err *apierrors.StatusError) {
	code := int(err.ErrStatus.Code)
	metrics.Rejected.WithLabelValues("webhook", strconv.Itoa(code)).Inc()
	if seconds, ok := apierrors.SuggestsClientDelay(err); ok {
		writer.Header().Set("Retry-After", strconv.Itoa(seconds))
	}
	http.Error(writer, err.Error(), code)
}
