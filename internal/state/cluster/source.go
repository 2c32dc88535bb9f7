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
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

const (
	// readTimeout is below the webhooks' timeout, so that the caller learns what could not be read.
	readTimeout = 5 * time.Second
	pageTimeout = 15 * time.Second
)

// source reads one resource.
type source interface {
	// get returns nil if the object does not exist, or the resource is not served.
	get(ctx context.Context, namespace, name string) (engine.Object, error)
	// list fails with NotFound if the resource is not served.
	list(ctx context.Context, namespace string, options metav1.ListOptions) (runtime.Object, error)
	watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// clients are for protobuf and for JSON, on one connection pool.
type clients struct{ proto, json rest.Interface }

func newClients(config *rest.Config) (clients, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, storagev1.AddToScheme, admissionregistrationv1.AddToScheme, tenant.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return clients{}, err
	}
	for _, apiVersion := range kinds.DeviceClass.APIVersions {
		version := kinds.DeviceClass.In(apiVersion).GroupVersion()
		scheme.AddKnownTypes(version, &resourcev1.DeviceClass{}, &resourcev1.DeviceClassList{}, &resourcev1.ResourceSlice{}, &resourcev1.ResourceSliceList{},
			&resourcev1.ResourceClaim{}, &resourcev1.ResourceClaimList{}, &resourcev1.ResourceClaimTemplate{}, &resourcev1.ResourceClaimTemplateList{})
		metav1.AddToGroupVersion(scheme, version)
	}
	for _, apiVersion := range kinds.VolumeAttributesClass.APIVersions {
		scheme.AddKnownTypeWithName(kinds.VolumeAttributesClass.In(apiVersion), kinds.VolumeAttributesClass.New())
	}
	scheme.AddKnownTypeWithName(kinds.VolumeSnapshot.Best(), kinds.VolumeSnapshot.New())
	metav1.AddToGroupVersion(scheme, kinds.VolumeSnapshot.Best().GroupVersion())

	config = rest.CopyConfig(config)
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	pool, err := rest.HTTPClientFor(config)
	if err != nil {
		return clients{}, err
	}
	config.ContentType = runtime.ContentTypeProtobuf
	proto, protoErr := rest.UnversionedRESTClientForConfigAndClient(config, pool)
	config.ContentType = runtime.ContentTypeJSON
	json, jsonErr := rest.UnversionedRESTClientForConfigAndClient(config, pool)
	return clients{proto, json}, errors.Join(protoErr, jsonErr)
}

// sourceOf uses JSON for custom resources, and for kinds that are read in several API versions.
func (c clients) sourceOf(kind *kinds.Kind) source {
	if len(kind.APIVersions) > 1 || kind == kinds.VolumeSnapshot || kinds.IsCustomGroup(kind.Best().Group) {
		return apiSource{kind, c.json}
	}
	return apiSource{kind, c.proto}
}

// apiSource reads from kube-apiserver, in the best API version that it serves.
type apiSource struct {
	kind   *kinds.Kind
	client rest.Interface
}

func (s apiSource) get(ctx context.Context, namespace, name string) (engine.Object, error) {
	if !isName(name) || s.kind.Scope == kinds.Namespaced && !isName(namespace) {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	reply, _ := s.kind.Read(ctx, s.client, func(r *rest.Request) *rest.Request { return r.NamespaceIfScoped(namespace, namespace != "").Name(name) })
	read, err := reply.Get()
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return read.(engine.Object), nil
}

func isName(name string) bool {
	return name != "" && len(name) <= content.DNS1123SubdomainMaxLength && len(content.IsPathSegmentName(name)) == 0
}

func (s apiSource) list(ctx context.Context, namespace string, options metav1.ListOptions) (runtime.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	reply, _ := s.kind.Read(ctx, s.client, func(r *rest.Request) *rest.Request {
		return withOptions(r.NamespaceIfScoped(namespace, namespace != ""), &options)
	})
	return reply.Get()
}

func (s apiSource) watch(ctx context.Context, options metav1.ListOptions) (events watch.Interface, err error) {
	options.Watch = true
	for _, apiVersion := range s.kind.APIVersions {
		events, err = withOptions(s.kind.Path(s.client.Get(), apiVersion), &options).Watch(ctx)
		if !apierrors.IsNotFound(err) {
			break
		}
	}
	return events, err
}

func withOptions(request *rest.Request, options *metav1.ListOptions) *rest.Request {
	return request.SpecificallyVersionedParams(options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}
