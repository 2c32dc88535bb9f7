// Package webhook carries AdmissionReviews to the engine, and its patch or verdict back.
//
// The path is /STAGE/RESOURCE/TOKEN. The stage is mutate, validate, or observe, which runs both,
// changes and refuses nothing, and reports what it would have refused. The token shows that the
// caller is kube-apiserver. /warn/workloads/TOKEN only warns.
package webhook

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/server/events"
	"github.com/claimcheck/claimcheck/internal/server/holds"
	"github.com/claimcheck/claimcheck/internal/server/limit"
	"github.com/claimcheck/claimcheck/internal/server/metrics"
	"github.com/claimcheck/claimcheck/internal/server/warner"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// limits allow an old and a new object of kube-apiserver's own limit, 3 MiB.
var limits = limit.Limits{InFlight: 512, Bytes: 7 << 20, Values: 200_000}

// Tokens tells kube-apiserver from a stranger.
type Tokens interface {
	Accepts(token string) bool
	// Expose hears of a call that has failed, whose URL kube-apiserver then shows to its own caller.
	Expose(token string)
}

// Holder keeps a refused volume from stalling a claim.
type Holder interface {
	// Refused must not block.
	Refused(holds.Refusal)
	MakeWay(context.Context, *corev1.PersistentVolumeClaim)
}

// Config is what the webhooks need.
type Config struct {
	Engine *engine.Engine
	// Confirmed is the same engine on a state that reads namespaces live.
	Confirmed *engine.Engine
	// Authorizer says who may update a Tenant.
	Authorizer authorizer.UnconditionalAuthorizer
	Tokens     Tokens
	// Holder is nil if nothing is enforced.
	Holder Holder
	Warner warner.Warner
	// ShareOf names the share of the limits that a namespace's requests take.
	ShareOf func(namespace string) string
	// Record must not block.
	Record func(events.Event)
	// CapsuleGuardsNamespaces reports whether Capsule's own namespace webhook is registered.
	CapsuleGuardsNamespaces func(context.Context) (bool, error)
	// TenantCaveats returns warnings for whoever saves a Tenant.
	TenantCaveats func(*tenant.Tenant) []string
}

type stage struct {
	name     string
	runs     engine.Stage
	observes bool
}

var stages = []stage{{"mutate", engine.Mutate, false}, {"validate", engine.Validate, false}, {"observe", engine.Admit, true}}

// decider answers the requests for one kind.
type decider func(context.Context, stage, *request) (answer, error)

type route struct {
	stage  stage
	kind   *kinds.Kind
	decide decider
}

type webhooks struct {
	Config
	limiter, warningLimiter *limit.Limiter
	// routes are by "STAGE/RESOURCE".
	routes map[string]route
}

// NewHandler serves every webhook.
func NewHandler(config Config) http.Handler {
	w := &webhooks{Config: config, limiter: limit.New(limits), warningLimiter: limit.New(warningLimits), routes: map[string]route{}}
	deciders := map[*kinds.Kind]decider{kinds.PersistentVolume: w.volume, kinds.Namespace: w.namespace, kinds.Tenant: w.tenant, kinds.ClaimPolicy: w.claimPolicy}
	for _, kind := range claims.All() {
		deciders[kind.API()] = w.claim
	}
	for kind, decide := range deciders {
		for _, s := range stages {
			w.routes[s.name+"/"+kind.Resource] = route{s, kind, decide}
		}
	}
	return w
}

func (w *webhooks) ServeHTTP(writer http.ResponseWriter, incoming *http.Request) {
	stageName, rest, _ := strings.Cut(strings.TrimPrefix(incoming.URL.Path, "/"), "/")
	resource, token, _ := strings.Cut(rest, "/")
	route, known := w.routes[stageName+"/"+resource]
	warns := stageName == warning.name && resource == "workloads"
	if !known && !warns || incoming.Method != http.MethodPost || !w.Tokens.Accepts(token) {
		// A stranger's body is not read, and its connection not kept.
		writer.Header().Set("Connection", "close")
		_ = http.NewResponseController(writer).SetReadDeadline(time.Now()) // Only a test's writer has none.
		reject(writer, apierrors.NewUnauthorized("only kube-apiserver may call the webhooks"))
		return
	}
	var err error
	if warns {
		err = w.serveWarning(writer, incoming)
	} else {
		err = w.limiter.Serve(writer, incoming, limit.Share{FromBody: w.shareOfRequest}, func(writer http.ResponseWriter, body []byte) error {
			return w.admit(incoming.Context(), writer, route, body)
		})
	}
	if refused, ok := errors.AsType[*apierrors.StatusError](err); ok {
		reject(writer, refused)
	}
	// kube-apiserver shows nobody the error of a warning.
	if incoming.Context().Err() != nil && !warns {
		w.Tokens.Expose(token)
	}
}

func (w *webhooks) admit(ctx context.Context, writer http.ResponseWriter, route route, body []byte) error {
	started := time.Now()
	r, err := decode(body, route.kind)
	if err != nil {
		return apierrors.NewBadRequest("malformed AdmissionReview: " + err.Error())
	}
	a, err := route.decide(ctx, route.stage, r)
	metrics.Decided(route.stage.name, route.kind.Name, started, a.Reason, err)
	w.report(route.stage, r, &a, err)
	a.warnings = append(a.warnings, answerToProbe(route.stage, r)...)
	return respond(writer, r.UID, route.stage, &a, err)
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
