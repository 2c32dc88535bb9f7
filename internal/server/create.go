package server

import (
	"net/http"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/endpoints/metrics"
	"k8s.io/apiserver/pkg/endpoints/request"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/registry"
)

// creators maps each resource to the library's create handler, without field management. The
// library's own route walks every field of a review to record owners that nobody will ever read,
// which alone makes a review slower than a dry run.
type creators map[string]http.Handler

func (c creators) add(resource string, storage *registry.REST) error {
	kinds, _, err := scheme.ObjectKinds(storage.New())
	if err != nil {
		return err
	}
	version := reviewv1.SchemeGroupVersion
	kind := version.WithKind(kinds[0].Kind)
	empty, err := typed.DeducedParseableType.FromUnstructured(map[string]any{})
	if err != nil {
		return err
	}
	convertor := runtime.UnsafeObjectConvertor(scheme)
	fields, err := managedfields.NewDefaultFieldManager(noFields{empty}, convertor, scheme, scheme, kind, version, "", nil)
	// With one version and no storage, the served types are their own hub, and nothing is converted.
	scope := &handlers.RequestScope{
		Namer:      handlers.ContextBasedNaming{Namer: meta.NewAccessor()},
		Serializer: textCodecs{codecs}, ParameterCodec: metav1.ParameterCodec,
		Creater: scheme, Convertor: convertor, Defaulter: scheme, Typer: scheme, UnsafeConvertor: convertor,
		FieldManager: fields, MaxRequestBodyBytes: maxReviewBytes,
		Resource: version.WithResource(resource), Kind: kind, HubGroupVersion: version, MetaGroupVersion: metav1.SchemeGroupVersion,
	}
	// The library's handler changes its own variables, so each request needs a new one.
	create := func(writer http.ResponseWriter, incoming *http.Request) {
		handlers.CreateResource(storage, scope, nil)(writer, incoming)
	}
	c[resource] = metrics.InstrumentHandlerFunc(http.MethodPost, version.Group, version.Version, resource, "", "namespace", metrics.APIServerComponent, false, "", create)
	return err
}

// before takes the reviews, and leaves every other request to next.
func (c creators) before(next http.Handler) http.Handler {
	return http.HandlerFunc(func(writer http.ResponseWriter, incoming *http.Request) {
		info, _ := request.RequestInfoFrom(incoming.Context())
		isReview := info.Verb == "create" && info.APIGroup == reviewv1.GroupName && info.APIVersion == reviewv1.SchemeGroupVersion.Version &&
			info.Namespace != "" && info.Name == ""
		if create := c[info.Resource]; isReview && create != nil {
			create.ServeHTTP(writer, incoming)
		} else {
			next.ServeHTTP(writer, incoming)
		}
	})
}

// noFields shows every object to the field manager as empty.
type noFields struct{ empty *typed.TypedValue }

func (n noFields) ObjectToTyped(runtime.Object, ...typed.ValidationOptions) (*typed.TypedValue, error) {
	return n.empty, nil
}

func (n noFields) TypedToObject(value *typed.TypedValue) (runtime.Object, error) {
	return managedfields.NewDeducedTypeConverter().TypedToObject(value)
}
