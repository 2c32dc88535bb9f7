package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/healthz"
)

func readinessChecks(config *genericapiserver.Config, p *parts) []healthz.HealthChecker {
	return []healthz.HealthChecker{
		// A stale cache does not make a replica unready: all would go at once, and live reads still work.
		healthz.NamedCheck("caches", func(*http.Request) error {
			for _, cache := range p.state.Caches() {
				if _, filled := cache.Age(); !filled {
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

// hangUpAfter ends each connection with its next reply once stop has ended. Closing an idle one
// instead could cross a request that kube-apiserver has just sent, and would not repeat.
func hangUpAfter(stop context.Context, next http.Handler) http.Handler {
	return http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		if stop.Err() != nil {
			writer.Header().Set("Connection", "close")
		}
		next.ServeHTTP(writer, request)
	})
}
