package check

import (
	"context"
	"fmt"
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

// input holds the namespaces, volumes, classes, quotas, policies and Tenants that come with the claims, and count
// as existing.
type input struct {
	cluster ask.Cluster
	objects memory.Objects
	tenants map[string]*runtime.RawExtension
	// count is that of all objects, and limitCount that of the quotas and limit ranges among them.
	count, limitCount int
	// spareVolumes must not be called until every object has been added.
	spareVolumes func() []*corev1.PersistentVolume
	// tenantOf maps a namespace's name to a func() (*runtime.RawExtension, error).
	tenantOf sync.Map
}

func newInput(cluster ask.Cluster) *input {
	in := &input{cluster: cluster, tenants: map[string]*runtime.RawExtension{}}
	in.spareVolumes = sync.OnceValue(in.findSpareVolumes)
	return in
}

func (in *input) add(located manifest.Located) {
	in.count++
	in.objects.Add(located.Object)
	switch kinds.Of(located.Object) {
	case kinds.ResourceQuota, kinds.LimitRange:
		in.limitCount++
	case kinds.Tenant:
		in.tenants[located.GetName()] = &runtime.RawExtension{Raw: located.Document.JSON}
	}
}

func (in *input) isEmpty() bool { return in.count == 0 }

// onlyLimits returns an input of just the quotas and limit ranges, which anyone may assume.
func (in *input) onlyLimits() *input {
	limits := newInput(in.cluster)
	limits.objects.Quotas, limits.objects.LimitRanges = in.objects.Quotas, in.objects.LimitRanges
	limits.count = in.limitCount
	return limits
}

// assumeFor returns those of the objects that can bear on the questions.
func (in *input) assumeFor(ctx context.Context, namespace string, questions []*ask.Pending) (_ *reviewv1.Assumptions, err error) {
	if in.isEmpty() {
		return nil, nil
	}
	assume := claims.Assumptions(&in.objects, namespace, ask.ObjectsOf(questions)...)
	if slices.ContainsFunc(questions, seeksVolume) {
		spare := in.spareVolumes()
		for _, volume := range spare[:min(len(spare), mostSpareVolumes)] {
			assume.Volumes = append(assume.Volumes, *volume)
		}
	}
	assume.Applied = true
	assume.Tenant, err = in.tenant(ctx, namespace)
	return assume, err
}

// mostSpareVolumes is how many of the input's volumes go with a claim that names none.
const mostSpareVolumes = 1000

func seeksVolume(q *ask.Pending) bool {
	claim, isStorage := q.Object.(*corev1.PersistentVolumeClaim)
	return isStorage && q.Outlook && claim.Spec.VolumeName == ""
}

// findSpareVolumes returns the input's volumes that are not Bound, by name.
func (in *input) findSpareVolumes() (spare []*corev1.PersistentVolume) {
	for _, name := range slices.Sorted(maps.Keys(in.objects.Volumes)) {
		if volume := in.objects.Volumes[name]; volume.Status.Phase != corev1.VolumeBound {
			spare = append(spare, volume)
		}
	}
	return spare
}

// doubtWhatWasLeftOut keeps a claim from being called Stuck for want of a volume that the review has not seen.
func (in *input) doubtWhatWasLeftOut(questions []*ask.Pending) {
	if len(in.spareVolumes()) <= mostSpareVolumes {
		return
	}
	for _, q := range questions {
		if seeksVolume(q) && q.Answer.Outlook.Is(reviewv1.Stuck) {
			q.Answer.Outlook = &reviewv1.Outlook{State: reviewv1.Unknown, Reason: reviewv1.OutlookStateIncomplete, Message: fmt.Sprintf(
				"only %d of the input's volumes can be assumed for a claim that names none; apply the volumes first, or put them in --state", mostSpareVolumes)}
		}
	}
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
		return ask.Policy(ctx, in.cluster, claims.Question{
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
