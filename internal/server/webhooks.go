package server

import (
	"context"
	"net"
	"strconv"
	"time"

	genericapiserver "k8s.io/apiserver/pkg/server"

	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/server/warner"
	"github.com/claimcheck/claimcheck/internal/server/webhook"
)

// serveWebhooks opens the second listener, which has none of the API's filters: they would cost
// more than the decision.
func serveWebhooks(ctx context.Context, generic *genericapiserver.Config, p *parts, o *Options) error {
	table, err := readMakers(o.claimMakers)
	if err != nil {
		return err
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", net.JoinHostPort(o.serving.BindAddress.String(), strconv.Itoa(o.webhookPort)))
	if err != nil {
		return err
	}
	config := webhook.Config{
		Engine: p.engine, Confirmed: p.engine.WithState(p.state.Confirmed()),
		Authorizer: generic.Authorization.Authorizer,
		Tokens:     p.keeper.Paths,
		Warner:     warner.Warner{Responder: claims.Responder{Engine: p.engine, Cluster: p.state}, Makers: table},
		ShareOf:    p.shareOf,
		Record:     p.recorder.Record,
		CapsuleGuardsNamespaces: func(ctx context.Context) (bool, error) {
			found, err := p.state.CapsuleWebhooks(ctx)
			return found.Namespaces, err
		},
		TenantCaveats: p.monitor.WarningsFor,
	}
	if p.holder != nil {
		config.Holder = p.holder
	}

	serving := *generic.SecureServing
	serving.Listener, serving.ClientCA, serving.SNICerts = p.drain.listener(listener), nil, nil
	_, _, err = serving.Serve(p.drain.handler(webhook.NewHandler(config)), time.Second, ctx.Done())
	return err
}
