package doctor

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	certutil "k8s.io/client-go/util/cert"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/state"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

const installationName = "claimcheck"

var (
	apiServiceName = reviewv1.SchemeGroupVersion.Version + "." + reviewv1.GroupName
	apiServices    = schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}
)

// apiService is the part of an APIService that is read.
type apiService struct {
	Spec struct {
		CABundle []byte                                   `json:"caBundle"`
		Service  admissionregistrationv1.ServiceReference `json:"service"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// webhook is what mutating and validating webhooks have in common.
type webhook = admissionregistrationv1.ValidatingWebhook

// get returns nil for an object that does not exist.
func get[T any](ctx context.Context, e *examination, resource schema.GroupVersionResource, namespace, name string) (*T, error) {
	read, err := e.objects.Resource(resource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	object := new(T)
	return object, runtime.DefaultUnstructuredConverter.FromUnstructured(read.Object, object)
}

func (e *examination) read(ctx context.Context) (err error) {
	if e.apiService, err = get[apiService](ctx, e, apiServices, "", apiServiceName); err != nil {
		return err
	}
	for _, resource := range []string{"mutatingwebhookconfigurations", "validatingwebhookconfigurations"} {
		configuration, err := get[admissionregistrationv1.ValidatingWebhookConfiguration](ctx, e, admissionregistrationv1.SchemeGroupVersion.WithResource(resource), "", installationName)
		if err != nil {
			return err
		}
		if configuration != nil {
			e.webhooks = append(e.webhooks, configuration.Webhooks...)
		}
	}
	configurations, configurationsErr := e.cluster.List(ctx, kinds.ValidatingWebhookConfiguration, "")
	namespaces, namespacesErr := e.cluster.List(ctx, kinds.Namespace, "")
	tenants, tenantsErr := e.cluster.List(ctx, kinds.Tenant, "")
	e.capsule, e.namespaces, e.tenants = state.CapsuleWebhooksIn(configurations...), namespaces, tenants
	return cmp.Or(configurationsErr, namespacesErr, tenantsErr)
}

func (e *examination) namespace() string {
	if e.apiService == nil {
		return "claimcheck-system"
	}
	return e.apiService.Spec.Service.Namespace
}

func (e *examination) reachAdvice() string {
	return fmt.Sprintf("see `kubectl get pods -n %s`; if they are ready, kube-apiserver cannot reach them: open their two ports in the firewall, or set hostNetwork=true", e.namespace())
}

func (e *examination) checkAPI(ctx context.Context) error {
	if e.apiService == nil {
		e.conclude("API", apiServiceName, "the APIService does not exist", installAdvice)
		return nil
	}
	var problem string
	if available := meta.FindStatusCondition(e.apiService.Status.Conditions, "Available"); available != nil && available.Status != metav1.ConditionTrue {
		problem = "the APIService is not available: " + available.Message
	} else if _, err := ask.Options(ctx, e.cluster, e.namespace(), reviewv1.ClaimOptionsReviewSpec{}); err != nil {
		problem = "a review fails: " + err.Error()
	}
	e.conclude("API", apiServiceName, problem, e.reachAdvice())
	return nil
}

func (e *examination) checkCertificates(context.Context) error {
	if e.apiService == nil {
		return nil
	}
	problem := problemOfBundle("the APIService", e.apiService.Spec.CABundle)
	for _, hook := range e.webhooks {
		problem = cmp.Or(problem, problemOfBundle("the webhook "+hook.Name, hook.ClientConfig.CABundle))
	}
	e.conclude("Certificates", "CA bundles", problem, fmt.Sprintf(
		"a running replica renews them, or cert-manager if that is enabled; see `kubectl logs -n %s deployment/%s`", e.namespace(), installationName))
	return nil
}

// problemOfBundle expects a certificate with a tenth of its life left, since one is renewed with a third left.
func problemOfBundle(holder string, bundle []byte) string {
	certificates, err := certutil.ParseCertsPEM(bundle)
	if err != nil {
		return holder + " has no CA bundle"
	}
	newest := slices.MaxFunc(certificates, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	if time.Until(newest.NotAfter) < newest.NotAfter.Sub(newest.NotBefore)/10 {
		return fmt.Sprintf("the certificate that %s trusts has not been renewed, and ends at %s", holder, newest.NotAfter.Format(time.RFC3339))
	}
	return ""
}
