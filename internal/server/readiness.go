package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/healthz"
)

func readinessChecks(stop context.Context, config *genericapiserver.Config, p *parts) []healthz.HealthChecker {
	return []healthz.HealthChecker{
		healthz.NamedCheck("running", func(*http.Request) error { return stop.Err() }),
		healthz.NamedCheck("trust", func(*http.Request) error { return p.keeper.Ready() }),
		// A stale cache does not make a replica unready: all would go at once, and live reads still work.
		healthz.NamedCheck("caches", func(*http.Request) error {
			for _, cache := range p.state.Caches() {
				if !cache.IsFilled() {
					return fmt.Errorf("%s have not been listed yet", cache.Resource())
				}
			}
			return nil
		}),
		// The library loads this CA after it starts to listen. Until then every review is anonymous.
		healthz.NamedCheck("front-proxy-ca", func(*http.Request) error {
			if proxy := config.Authentication.RequestHeaderConfig; proxy == nil || len(proxy.CAContentProvider.CurrentCABundleContent()) == 0 {
				return errors.New("not loaded; kube-apiserver needs --requestheader-client-ca-file")
			}
			return nil
		}),
	}
}
