// Package server wires the parts of claimcheck into one process.
package server

import (
	"context"
	"errors"
	"fmt"
	goruntime "runtime"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	logsv1 "k8s.io/component-base/logs/api/v1"

	"github.com/claimcheck/claimcheck/internal/server/certs"
	"github.com/claimcheck/claimcheck/internal/server/diagnosis"
	"github.com/claimcheck/claimcheck/internal/server/events"
	"github.com/claimcheck/claimcheck/internal/server/labeller"
	"github.com/claimcheck/claimcheck/internal/server/metrics"
	"github.com/claimcheck/claimcheck/internal/state/cluster"
	"github.com/claimcheck/claimcheck/internal/version"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// parts are what the two listeners share.
type parts struct {
	core     corev1client.CoreV1Interface
	state    *cluster.State
	engine   *engine.Engine
	recorder *events.Recorder
	monitor  *diagnosis.Monitor
	drain    drain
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
	if err := provideCertificate(stop, config, p, o); err != nil {
		return err
	}
	generic, err := newGenericConfig(config, o)
	if err != nil {
		return err
	}
	metrics.ExportCertificateExpiry(func() time.Time {
		cert, _ := generic.SecureServing.Cert.CurrentCertKeyContent()
		return certs.Expiry(cert)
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
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	state, err := cluster.New(config)
	if err != nil {
		return nil, err
	}
	p := &parts{core: core, state: state, engine: engine.New(state, o.engine), recorder: events.NewRecorder(ctx, core)}
	p.monitor = diagnosis.NewMonitor(state, p.engine, core.RESTClient())
	if o.labeller {
		go labeller.New(state, p.engine, core, p.recorder, o.labellerNamespaces).Run(ctx)
	}
	for _, cache := range state.Caches() {
		metrics.ExportCacheAge(cache.Resource(), func() time.Duration {
			age, _ := cache.Age()
			return age
		})
	}
	go state.Run(ctx)
	go p.monitor.Run(ctx)
	return p, nil
}

// provideCertificate issues a certificate, unless the flags name files.
func provideCertificate(ctx context.Context, config *rest.Config, p *parts, o *Options) error {
	if o.serving.ServerCert.CertKey.CertFile != "" {
		return nil
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	rotator := &certs.Rotator{
		Secrets: p.core.Secrets(o.namespace), Client: client,
		Name: name, Host: name + "." + o.namespace + ".svc", Lifetime: o.certificateLifetime,
	}
	o.serving.ServerCert.GeneratedCert, err = rotator.Start(ctx)
	return err
}
