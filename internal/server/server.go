// Package server wires the parts of claimcheck into one process.
package server

import (
	"context"
	"errors"
	"fmt"
	goruntime "runtime"
	"runtime/debug"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	logsv1 "k8s.io/component-base/logs/api/v1"

	"github.com/claimcheck/claimcheck/internal/server/diagnosis"
	"github.com/claimcheck/claimcheck/internal/server/events"
	"github.com/claimcheck/claimcheck/internal/server/holds"
	"github.com/claimcheck/claimcheck/internal/server/labeller"
	"github.com/claimcheck/claimcheck/internal/server/metrics"
	"github.com/claimcheck/claimcheck/internal/server/policystatus"
	"github.com/claimcheck/claimcheck/internal/server/trust"
	"github.com/claimcheck/claimcheck/internal/state/cluster"
	"github.com/claimcheck/claimcheck/internal/version"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// parts are what the two listeners share.
type parts struct {
	state    *cluster.State
	engine   *engine.Engine
	recorder *events.Recorder
	monitor  *diagnosis.Monitor
	keeper   *trust.Keeper
	// holder is nil if no volume is ever refused.
	holder *holds.Holder
	drain  drain
}

// Run serves until stop ends, and then shuts down without dropping a request.
func Run(stop context.Context, o *Options) error {
	if err := errors.Join(logsv1.ValidateAndApply(o.logging, nil), o.validate()); err != nil {
		return err
	}
	if !o.profiling {
		// The samples of allocations take megabytes, and nobody could read them.
		goruntime.MemProfileRate = 0
	}
	// The chart passes the container's limit, which must also hold the program's own pages and any overshoot.
	debug.SetMemoryLimit(debug.SetMemoryLimit(-1) / 10 * 7)
	config, err := clientcmd.BuildConfigFromFlags("", o.kubeconfig)
	if err != nil {
		return err
	}
	// A client-side rate limit would cap the claims that name a volume, at one live read each.
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	// kube-apiserver takes the name of the field manager from this.
	config.UserAgent = name + "/" + version.String()

	// Everything goes on for a while after stop.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	p, err := startParts(ctx, config, o)
	if err != nil {
		return err
	}
	if p.keeper.Certificate != nil {
		o.serving.ServerCert.GeneratedCert = p.keeper.Certificate
	}
	generic, err := newGenericConfig(config, o)
	if err != nil {
		return err
	}
	metrics.ExportCertificateExpiry(func() time.Time {
		cert, _ := generic.SecureServing.Cert.CurrentCertKeyContent()
		return trust.Expiry(cert)
	})
	api, err := newAPIServer(stop, generic, p, o)
	if err != nil {
		return err
	}
	if o.webhookPort != 0 {
		if err := serveWebhooks(ctx, generic, p, o); err != nil {
			return fmt.Errorf("serving the webhooks: %w", err)
		}
	}
	context.AfterFunc(stop, func() {
		p.drain.run(o.shutdownDelay)
		cancel()
	})
	return api.PrepareRun().RunWithContext(ctx)
}

func startParts(ctx context.Context, config *rest.Config, o *Options) (*parts, error) {
	core, coreErr := corev1client.NewForConfig(config)
	objects, objectsErr := dynamic.NewForConfig(config)
	objectMetadata, metadataErr := metadata.NewForConfig(config)
	state, stateErr := cluster.New(config)
	if err := errors.Join(coreErr, objectsErr, metadataErr, stateErr); err != nil {
		return nil, err
	}
	p := &parts{state: state, engine: engine.New(state, o.engine), recorder: events.NewRecorder(ctx, core)}
	p.monitor = diagnosis.NewMonitor(state, p.engine, core.RESTClient(), objectMetadata)
	go policystatus.New(state, p.engine, core.RESTClient()).Run(ctx)
	if o.engine.LabelsVolumes {
		go labeller.New(state, p.engine, core.PersistentVolumes(), p.recorder.Record, o.labellerNamespaces).Run(ctx)
	}
	if o.holds && o.webhookPort != 0 {
		p.holder = holds.New(state, p.engine, core, p.recorder.Record)
		go p.holder.Run(ctx)
	}
	for _, cache := range state.Caches() {
		metrics.ExportCacheAge(cache.Resource(), cache.Age)
	}
	go state.Run(ctx)
	go p.monitor.Run(ctx)

	kept := trust.Config{Core: core, Dynamic: objects, Metadata: objectMetadata, Namespace: o.namespace, Name: name, Webhooks: o.webhookPort != 0}
	if o.serving.ServerCert.CertKey.CertFile == "" {
		kept.CertificateLifetime = o.certificateLifetime
	}
	p.keeper = trust.NewKeeper(kept)
	return p, p.keeper.Start(ctx)
}

// shareOf names the share of the limits that a namespace's requests take: its Tenant's, or its own.
func (p *parts) shareOf(namespace string) string {
	if name := p.tenantOf(namespace); name != "" {
		return "tenant/" + name
	}
	return "namespace/" + namespace
}

// tenantOf goes by the cache, however old that is, so it must decide nothing.
func (p *parts) tenantOf(namespace string) string {
	if cached := p.state.Namespaces.Cached(namespace); cached != nil {
		return cached.Labels[tenant.Label]
	}
	return ""
}
