// Package events writes Kubernetes events without ever making its caller wait.
package events

import (
	"context"
	"sync"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/claimcheck/claimcheck/internal/server/metrics"
)

// Each Tenant has its own allowance, so that one's flood does not push out the others' events.
const (
	eventsPerSecond = 10
	eventBurst      = 500
)

// Event is something that happened to an object of a Tenant.
type Event struct {
	Tenant                string
	Object                corev1.ObjectReference
	Type, Reason, Message string
}

// Recorder queues events.
type Recorder struct {
	recorder record.EventRecorder

	lock       sync.Mutex
	allowances map[string]*rate.Limiter
}

// NewRecorder sends events until the context ends.
func NewRecorder(ctx context.Context, client corev1client.EventsGetter) *Recorder {
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: client.Events("")})
	return &Recorder{
		recorder:   broadcaster.NewRecorder(runtime.NewScheme(), corev1.EventSource{Component: "claimcheck"}),
		allowances: map[string]*rate.Limiter{},
	}
}

// Record queues the event, or drops and counts it.
func (r *Recorder) Record(event Event) {
	if !r.allowance(event.Tenant).Allow() {
		metrics.DroppedEvents.Inc()
		return
	}
	r.recorder.Event(&event.Object, event.Type, event.Reason, event.Message)
}

func (r *Recorder) allowance(tenant string) *rate.Limiter {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.allowances[tenant] == nil {
		r.allowances[tenant] = rate.NewLimiter(eventsPerSecond, eventBurst)
	}
	return r.allowances[tenant]
}
