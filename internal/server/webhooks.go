package server

import (
	"context"
	"net"
	"strconv"
	"time"

	genericapiserver "k8s.io/apiserver/pkg/server"

	"github.com/claimcheck/claimcheck/internal/server/diagnosis"
	"github.com/claimcheck/claimcheck/internal/server/unblocker"
	"github.com/claimcheck/claimcheck/internal/server/webhook"
)

// serveWebhooks opens the second listener, which has none of the API's filters: they would cost
// more than the decision.
func serveWebhooks(ctx context.Context, generic *genericapiserver.Config, p *parts, o *Options) error {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", net.JoinHostPort(o.serving.BindAddress.String(), strconv.Itoa(o.webhookPort)))
	if err != nil {
		return err
	}
	helper := unblocker.New(p.core, p.state, p.recorder)
	go helper.Run(ctx)
	handler := webhook.NewHandler(webhook.Config{
		Engine: p.engine, Confirmed: p.engine.WithState(p.state.Confirmed()),
		Authorizer:     generic.Authorization.Authorizer,
		Record:         p.recorder.Record,
		BindingRefused: helper.Refused,
		CapsuleGuardsNamespaces: func(ctx context.Context) (bool, error) {
			found, err := p.state.CapsuleWebhooks(ctx)
			return found.Namespaces, err
		},
		TenantCaveats: func() []string { return p.monitor.Warnings(diagnosis.TenantFieldsPruned) },
	})

	serving := *generic.SecureServing
	serving.Listener, serving.ClientCA, serving.SNICerts = p.drain.listener(listener), nil, nil
	_, _, err = serving.Serve(p.drain.handler(handler), time.Second, ctx.Done())
	return err
}
