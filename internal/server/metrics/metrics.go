// Package metrics declares what claimcheck exports to Prometheus. No label holds a user's text.
package metrics

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/component-base/metrics/legacyregistry"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

var factory = promauto.With(legacyregistry.Registerer())

// The metrics.
var (
	decisions = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "claimcheck_decisions_total", Help: "Answers by path, kind and reason. The reason is Allowed, Error, or that of the denial.",
	}, []string{"path", "kind", "reason"})
	durations = factory.NewHistogramVec(prometheus.HistogramOpts{
		Name: "claimcheck_decision_duration_seconds", Help: "Time to answer, by path and kind.",
		Buckets: prometheus.ExponentialBuckets(0.0001, 3, 11),
	}, []string{"path", "kind"})
	Rejected = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "claimcheck_rejected_requests_total", Help: "Requests refused as too large, too many, malformed or a stranger's, by listener and HTTP status.",
	}, []string{"listener", "code"})
	BrokenPolicies = factory.NewGauge(prometheus.GaugeOpts{
		Name: "claimcheck_broken_policies", Help: "Stored Tenants and ClaimPolicies that are invalid.",
	})
	InstallationProblems = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "claimcheck_installation_problem", Help: "1 while the cluster has the named problem.",
	}, []string{"problem"})
	LabelActions = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "claimcheck_labeller_actions_total", Help: "Volumes labelled, corrected, marked as used by an unknown Tenant, or found to contradict their claimRef.",
	}, []string{"action"})
	RefusedBindings = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "claimcheck_refused_bindings_total", Help: "Claims that were offered a volume that they may not have, by outcome: held or stalled.",
	}, []string{"outcome"})
	DroppedEvents = factory.NewCounter(prometheus.CounterOpts{
		Name: "claimcheck_dropped_events_total", Help: "Events left out because one Tenant caused too many.",
	})
)

// Decided records an answer, or the error that took its place.
func Decided(path, kind string, started time.Time, reason reviewv1.Reason, err error) {
	if err != nil {
		reason = "Error"
	}
	decisions.WithLabelValues(path, kind, cmp.Or(string(reason), "Allowed")).Inc()
	durations.WithLabelValues(path, kind).Observe(time.Since(started).Seconds())
}

// ExportCacheAge exports the age of one cache, read at each scrape.
func ExportCacheAge(resource string, age func() time.Duration) {
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "claimcheck_cache_age_seconds", Help: "Time since the cache was last proved current.",
		ConstLabels: prometheus.Labels{"resource": resource},
	}, func() float64 { return age().Seconds() })
}

// ExportCertificateExpiry exports the end of the serving certificate, read at each scrape.
func ExportCertificateExpiry(expiry func() time.Time) {
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "claimcheck_certificate_expiration_timestamp_seconds", Help: "When the serving certificate expires.",
	}, func() float64 { return float64(expiry().Unix()) })
}
