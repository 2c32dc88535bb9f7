package server

import (
	"errors"

	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/apiserver/pkg/authorization/path"
	"k8s.io/apiserver/pkg/authorization/union"
	genericoptions "k8s.io/apiserver/pkg/server/options"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
)

// newAuthorizer is the library's delegated authorization on a client of ours. The library's own is
// held to 200 questions a second, which reviews across many namespaces exceed.
func newAuthorizer(config *rest.Config) (authorizer.Authorizer, error) {
	defaults := genericoptions.NewDelegatingAuthorizationOptions()
	config = rest.CopyConfig(config)
	config.Timeout = defaults.ClientTimeout
	client, err := authorizationclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	probes, probesErr := path.NewAuthorizer(defaults.AlwaysAllowPaths)
	delegated, delegatedErr := authorizerfactory.DelegatingAuthorizerConfig{
		SubjectAccessReviewClient: client, WebhookRetryBackoff: defaults.WebhookRetryBackoff,
		AllowCacheTTL: defaults.AllowCacheTTL, DenyCacheTTL: defaults.DenyCacheTTL,
	}.New()
	if err := errors.Join(probesErr, delegatedErr); err != nil {
		return nil, err
	}
	return union.New(
		union.NamedAuthorizer{AuthorizerName: "claimcheck.dev/masters", Authorizer: authorizerfactory.NewPrivilegedGroups(defaults.AlwaysAllowGroups...)},
		union.NamedAuthorizer{AuthorizerName: "claimcheck.dev/probes", Authorizer: probes},
		union.NamedAuthorizer{AuthorizerName: "claimcheck.dev/delegated", Authorizer: delegated},
	)
}
