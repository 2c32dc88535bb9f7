package cluster

import (
	"context"
	"errors"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/claimcheck/claimcheck/internal/served"
	"github.com/claimcheck/claimcheck/pkg/apis/review/validation"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// readTimeout is below the webhooks' timeout, so that the caller learns what could not be read.
const readTimeout = 5 * time.Second

type object = engine.Object

// source reads one cluster-scoped resource from kube-apiserver.
type source struct{ resource served.Resource }

func newSource(client rest.Interface, resource string, apiVersions ...string) source {
	return source{served.Resource{Client: client, Name: resource, APIVersions: apiVersions}}
}

// newClients returns clients for protobuf and for JSON, on one connection pool.
func newClients(config *rest.Config) (proto, json rest.Interface, err error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, storagev1.AddToScheme, admissionregistrationv1.AddToScheme, tenant.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, nil, err
	}
	// In JSON, each of these versions has the shape of v1.
	for _, apiVersion := range validation.DeviceAPIVersions {
		version := schema.FromAPIVersionAndKind(apiVersion, "").GroupVersion()
		scheme.AddKnownTypes(version, &resourcev1.DeviceClass{}, &resourcev1.DeviceClassList{})
		metav1.AddToGroupVersion(scheme, version)
	}

	config = rest.CopyConfig(config)
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	pool, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, nil, err
	}
	config.ContentType = runtime.ContentTypeProtobuf
	proto, protoErr := rest.UnversionedRESTClientForConfigAndClient(config, pool)
	config.ContentType = runtime.ContentTypeJSON
	json, jsonErr := rest.UnversionedRESTClientForConfigAndClient(config, pool)
	return proto, json, errors.Join(protoErr, jsonErr)
}

// get returns nil if the object does not exist, or the resource is not served.
func (s *source) get(ctx context.Context, name string) (object, error) {
	if name == "" || len(name) > content.DNS1123SubdomainMaxLength || len(content.IsPathSegmentName(name)) > 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	reply, _ := s.resource.Read(ctx, func(r *rest.Request) *rest.Request { return r.Name(name) })
	read, err := reply.Get()
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return read.(object), nil
}

// list returns one page of a consistent list, and the API version that served it.
func (s *source) list(ctx context.Context, options metav1.ListOptions) (_ runtime.Object, apiVersion string, _ error) {
	reply, apiVersion := s.resource.Read(ctx, func(r *rest.Request) *rest.Request { return withOptions(r, &options) })
	page, err := reply.Get()
	return page, apiVersion, err
}

func withOptions(request *rest.Request, options *metav1.ListOptions) *rest.Request {
	return request.SpecificallyVersionedParams(options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}
