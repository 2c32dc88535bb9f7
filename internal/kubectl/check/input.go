package check

import (
	"context"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// input holds the namespaces, volumes, classes and Tenants that come with the claims, and count
// as existing.
type input struct {
	cluster ask.Cluster
	objects memory.Objects
	tenants map[string]*runtime.RawExtension
	count   int
	// tenantOf maps a namespace's name to a func() (*runtime.RawExtension, error).
	tenantOf sync.Map
}

func newInput(cluster ask.Cluster) *input {
	return &input{cluster: cluster, tenants: map[string]*runtime.RawExtension{}}
}

func (in *input) add(located manifest.Located) {
	in.count++
	in.objects.Add(located.Object)
	if kinds.Of(located.Object) == kinds.Tenant {
		in.tenants[located.GetName()] = &runtime.RawExtension{Raw: located.Document.JSON}
	}
}

func (in *input) isEmpty() bool { return in.count == 0 }

// review asks the question, assuming those of the objects that can bear on it.
func (in *input) review(ctx context.Context, q claims.Question) (_ ask.Answer, err error) {
	if in.isEmpty() {
		return ask.Review(ctx, in.cluster, q)
	}
	q.Assume = claims.Assumptions(q.Object, &in.objects)
	q.Assume.Applied = true
	if q.Assume.Tenant, err = in.tenant(ctx, q.Object.GetNamespace()); err != nil {
		return ask.Answer{}, err
	}
	return ask.Review(ctx, in.cluster, q)
}

// tenant returns the input's Tenant that the namespace belongs to, if there is one.
func (in *input) tenant(ctx context.Context, namespace string) (*runtime.RawExtension, error) {
	if written := in.objects.Namespaces[namespace]; len(in.tenants) == 0 || written != nil && metav1.HasLabel(written.ObjectMeta, tenant.Label) {
		return in.tenants[labelOf(written)], nil
	}
	find, _ := in.tenantOf.LoadOrStore(namespace, sync.OnceValues(func() (*runtime.RawExtension, error) { return in.probe(ctx, namespace) }))
	return find.(func() (*runtime.RawExtension, error))()
}

func labelOf(namespace *corev1.Namespace) string {
	if namespace == nil {
		return ""
	}
	return namespace.Labels[tenant.Label]
}

// probe learns the namespace's Tenant from reviews, which needs no permission to read namespaces.
// If that Tenant does not exist yet, only assuming the right one resolves it.
func (in *input) probe(ctx context.Context, namespace string) (*runtime.RawExtension, error) {
	assuming := func(name string) (ask.Answer, error) {
		return ask.Review(ctx, in.cluster, claims.Question{
			Object:     &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}},
			Inspection: reviewv1.Inspection{Assume: &reviewv1.Assumptions{Tenant: in.tenants[name]}},
		})
	}
	answer, err := assuming("")
	if err != nil || answer.Reason != reviewv1.ReasonTenantUnresolved {
		return in.tenants[answer.Tenant], err
	}
	// Trying every Tenant for every namespace is for those who may not read the label.
	if stored, _ := in.cluster.Get(ctx, kinds.Namespace, "", namespace); stored != nil {
		return in.tenants[stored.GetLabels()[tenant.Label]], nil
	}
	for _, name := range slices.Sorted(maps.Keys(in.tenants)) {
		if answer, err := assuming(name); err != nil || answer.Reason != reviewv1.ReasonTenantUnresolved {
			return in.tenants[answer.Tenant], err
		}
	}
	return nil, nil
}
