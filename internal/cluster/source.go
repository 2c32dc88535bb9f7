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

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// readTimeout is below the webhooks' timeout, so that the caller learns what could not be read.
const readTimeout = 5 * time.Second

var resourceV1beta2 = schema.GroupVersion{Group: resourcev1.GroupName, Version: "v1beta2"}

type object interface {
	metav1.Object
	runtime.Object
}

// source reads one cluster-scoped resource from kube-apiserver.
type source struct {
	client   rest.Interface
	resource string
	// prefixes are the API paths that may serve the resource, best first.
	prefixes []string
}

// newClients returns clients for protobuf and for JSON, on one connection pool.
func newClients(config *rest.Config) (proto, json rest.Interface, err error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, storagev1.AddToScheme, resourcev1.AddToScheme,
		admissionregistrationv1.AddToScheme, tenant.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, nil, err
	}
	// In JSON, a DeviceClass of v1beta2 has the shape of v1.
	scheme.AddKnownTypes(resourceV1beta2, &resourcev1.DeviceClass{}, &resourcev1.DeviceClassList{})
	metav1.AddToGroupVersion(scheme, resourceV1beta2)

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

func (s *source) request(prefix string) *rest.Request {
	return s.client.Get().AbsPath(prefix).Resource(s.resource)
}

// get returns nil if the object does not exist, or the resource is not served.
func (s *source) get(ctx context.Context, name string) (object, error) {
	if name == "" || len(name) > content.DNS1123SubdomainMaxLength || len(content.IsPathSegmentName(name)) > 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	for _, prefix := range s.prefixes {
		read, err := s.request(prefix).Name(name).Do(ctx).Get()
		if err == nil {
			return read.(object), nil
		}
		if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return nil, nil
}

// list returns one page of a consistent list, and the prefix that served it.
func (s *source) list(ctx context.Context, options metav1.ListOptions) (page runtime.Object, prefix string, err error) {
	options.ResourceVersion, options.ResourceVersionMatch = "", ""
	for _, prefix = range s.prefixes {
		if page, err = withOptions(s.request(prefix), &options).Do(ctx).Get(); !apierrors.IsNotFound(err) {
			break
		}
	}
	return page, prefix, err
}

func withOptions(request *rest.Request, options *metav1.ListOptions) *rest.Request {
	return request.SpecificallyVersionedParams(options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}
