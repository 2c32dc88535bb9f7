package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/util/compatibility"
	clientrest "k8s.io/client-go/rest"

	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/server/limit"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/registry"
)

var (
	scheme = newScheme()
	codecs = serializer.NewCodecFactory(scheme)
)

func newScheme() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(reviewv1.AddToScheme(s))
	utilruntime.Must(s.SetVersionPriority(reviewv1.SchemeGroupVersion))
	unversioned := schema.GroupVersion{Version: "v1"}
	metav1.AddToGroupVersion(s, unversioned)
	s.AddUnversionedTypes(unversioned, &metav1.Status{}, &metav1.APIVersions{}, &metav1.APIGroupList{}, &metav1.APIGroup{}, &metav1.APIResourceList{})
	return s
}

// textCodecs leave protobuf out, which the review types have no code for.
type textCodecs struct{ runtime.NegotiatedSerializer }

func (c textCodecs) SupportedMediaTypes() []runtime.SerializerInfo {
	return slices.DeleteFunc(slices.Clone(c.NegotiatedSerializer.SupportedMediaTypes()),
		func(info runtime.SerializerInfo) bool { return !info.EncodesAsText })
}

func newGenericConfig(cluster *clientrest.Config, o *Options) (*genericapiserver.Config, error) {
	config := genericapiserver.NewConfig(codecs)
	config.EffectiveVersion = compatibility.DefaultBuildEffectiveVersion()
	config.EnableProfiling = o.profiling
	config.OpenAPIConfig, config.OpenAPIV3Config = openAPIConfigs()

	o.authentication.RemoteKubeConfigFile = cmp.Or(o.authentication.RemoteKubeConfigFile, o.kubeconfig)
	if err := o.serving.ApplyToConfig(config); err != nil {
		return nil, err
	}
	var err error
	config.Authorization.Authorizer, err = newAuthorizer(cluster)
	return config, errors.Join(
		err,
		o.authentication.ApplyTo(&config.Authentication, config.SecureServing, config.OpenAPIConfig),
		o.audit.ApplyTo(config),
	)
}

func newAPIServer(stop context.Context, config *genericapiserver.Config, p *parts, o *Options) (*genericapiserver.GenericAPIServer, error) {
	served, reviews := map[string]rest.Storage{}, creators{}
	for _, kind := range claims.Reviews() {
		storage := registry.NewREST(reviewer{kind, p}, config.Authorization.Authorizer)
		served[kind.Resource()] = storage
		if err := reviews.add(kind.Resource(), storage); err != nil {
			return nil, err
		}
	}
	// The library's places are shared by all callers. Those of withLimits are by Tenant.
	config.MaxRequestsInFlight, config.MaxMutatingRequestsInFlight = 0, 0
	config.BuildHandlerChainFunc = func(api http.Handler, c *genericapiserver.Config) http.Handler {
		return p.drain.handler(genericapiserver.DefaultBuildHandlerChain(withLimits(reviews.before(api), o.maxReviews, p.shareOf), c))
	}
	config.SecureServing.Listener = limit.TakingTurns(p.drain.listener(config.SecureServing.Listener))
	config.AddReadyzChecks(readinessChecks(stop, config, p)...)
	api, err := config.Complete(nil).New(name, genericapiserver.NewEmptyDelegate())
	if err != nil {
		return nil, err
	}
	group := genericapiserver.NewDefaultAPIGroupInfo(reviewv1.GroupName, scheme, metav1.ParameterCodec, codecs)
	group.NegotiatedSerializer = textCodecs{codecs}
	group.VersionedResourcesStorageMap[reviewv1.SchemeGroupVersion.Version] = served
	return api, api.InstallAPIGroup(&group)
}
