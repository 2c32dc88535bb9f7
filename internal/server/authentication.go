package server

import (
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/group"
	"k8s.io/apiserver/pkg/authentication/request/headerrequest"
	x509request "k8s.io/apiserver/pkg/authentication/request/x509"
	genericapiserver "k8s.io/apiserver/pkg/server"
)

// proxyTrustTTL is how long the library keeps the answer on a token or a permission.
const proxyTrustTTL = 10 * time.Second

// rememberingFrontProxy verifies the chain of kube-apiserver's certificate once in a while, not for
// each request. That the peer holds its key is proved by every TLS handshake.
func rememberingFrontProxy(info *genericapiserver.AuthenticationInfo) authenticator.Request {
	proxy := info.RequestHeaderConfig
	if proxy == nil {
		return info.Authenticator
	}
	verified := cache.NewExpiring()
	headers := group.NewAuthenticatedGroupAdder(headerrequest.NewDynamic(proxy.UsernameHeaders, proxy.UIDHeaders, proxy.GroupHeaders, proxy.ExtraHeaderPrefixes))
	verifier := x509request.NewDynamicCAVerifier(proxy.CAContentProvider.VerifyOptions, headers, proxy.AllowedClientNames)
	return authenticator.RequestFunc(func(request *http.Request) (*authenticator.Response, bool, error) {
		if request.TLS == nil || len(request.TLS.PeerCertificates) == 0 {
			return info.Authenticator.AuthenticateRequest(request)
		}
		peer, check := request.TLS.PeerCertificates[0], verifier
		_, known := verified.Get(string(peer.Raw))
		if known {
			check = headers
		}
		response, ok, err := check.AuthenticateRequest(request)
		if !ok || err != nil {
			return info.Authenticator.AuthenticateRequest(request)
		}
		if !known {
			verified.Set(string(peer.Raw), nil, min(proxyTrustTTL, time.Until(peer.NotAfter)))
		}
		return response, true, nil
	})
}
