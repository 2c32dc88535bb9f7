package forecast

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/claimcheck/claimcheck/internal/state"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Assuming returns a cluster that has the assumed objects in place of the real ones.
func Assuming(ctx context.Context, e *engine.Engine, actual state.Cluster, namespace string, assume *reviewv1.Assumptions) (state.Cluster, error) {
	a := &assumer{engine: e, actual: actual, applies: assume.Applied}
	err := errors.Join(
		a.namespace(ctx, namespace, assume), a.volumes(ctx, assume), a.tenant(ctx, assume), a.claimPolicies(assume),
		a.attributesClasses(ctx, assume.VolumeAttributesClasses),
		a.storageClasses(ctx, assume.StorageClasses), a.deviceClasses(ctx, assume.DeviceClasses), a.limits(ctx, namespace, assume),
	)
	if err != nil {
		return nil, fmt.Errorf("spec.assume: %w", err)
	}
	return a.assumed.Over(actual), nil
}

type assumer struct {
	engine  *engine.Engine
	actual  state.Cluster
	applies bool
	assumed memory.Objects
}

// underlying returns the cluster's object if the assumed one is to be laid over it, and else nil.
func underlying[T any](ctx context.Context, a *assumer, name string, read func(context.Context, string) (*T, error)) (*T, error) {
	if !a.applies {
		return nil, nil
	}
	return read(ctx, name)
}

// namespace never loses a label, since the namespace guard may refuse that.
func (a *assumer) namespace(ctx context.Context, name string, assume *reviewv1.Assumptions) error {
	if assume.NamespaceLabels == nil && len(assume.NamespaceAnnotations) == 0 {
		return nil
	}
	stored, err := a.actual.Namespace(ctx, name)
	namespace := *cmp.Or(stored, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	namespace.Labels = labels.Merge(namespace.Labels, assume.NamespaceLabels)
	namespace.Annotations = labels.Merge(namespace.Annotations, assume.NamespaceAnnotations)
	a.assumed.Add(&namespace)
	return err
}

func (a *assumer) volumes(ctx context.Context, assume *reviewv1.Assumptions) error {
	for _, volume := range assume.AllVolumes() {
		stored, err := underlying(ctx, a, volume.Name, a.actual.Volume)
		if stored != nil {
			volume, err = applyVolume(volume, stored)
		}
		if err != nil {
			return err
		}
		a.assumed.Add(volume)
	}
	return nil
}

// limits keeps what is known to be used of a quota, as long as its scopes stay the same.
func (a *assumer) limits(ctx context.Context, namespace string, assume *reviewv1.Assumptions) error {
	for _, limitRange := range assume.LimitRanges {
		limitRange.Namespace = namespace
		a.assumed.Add(&limitRange)
	}
	if len(assume.ResourceQuotas) == 0 {
		return nil
	}
	stored, err := a.actual.Quotas(ctx, namespace)
	for _, quota := range assume.ResourceQuotas {
		quota.Namespace, quota.Status = namespace, corev1.ResourceQuotaStatus{}
		for _, old := range stored {
			if old.Name == quota.Name && a.applies {
				applied, applyErr := applySpec(&quota.Spec, &old.Spec, old)
				quota.Spec, err = applied, cmp.Or(err, applyErr)
			}
			if old.Name == quota.Name && slices.Equal(old.Spec.Scopes, quota.Spec.Scopes) && equality.Semantic.DeepEqual(old.Spec.ScopeSelector, quota.Spec.ScopeSelector) {
				quota.Status.Used = old.Status.Used
			}
		}
		a.assumed.Add(&quota)
	}
	return err
}

func (a *assumer) storageClasses(ctx context.Context, classes []storagev1.StorageClass) error {
	stored := map[string]*storagev1.StorageClass{}
	if a.applies && len(classes) > 0 {
		all, err := a.actual.StorageClasses(ctx)
		if err != nil {
			return err
		}
		for _, class := range all {
			stored[class.Name] = class
		}
	}
	for i := range classes {
		a.assumed.Add(applyStorageClass(&classes[i], stored[classes[i].Name]))
	}
	return nil
}

func (a *assumer) deviceClasses(ctx context.Context, classes []resourcev1.DeviceClass) error {
	var stored map[string]*resourcev1.DeviceClass
	if a.applies && len(classes) > 0 {
		names := make([]string, len(classes))
		for i := range classes {
			names[i] = classes[i].Name
		}
		var err error
		if stored, err = a.actual.DeviceClasses(ctx, names); err != nil {
			return err
		}
	}
	for i := range classes {
		a.assumed.Add(applyDeviceClass(&classes[i], stored[classes[i].Name]))
	}
	return nil
}

func (a *assumer) tenant(ctx context.Context, assume *reviewv1.Assumptions) error {
	if assume.Tenant == nil {
		return nil
	}
	policy, err := a.engine.DecodePolicy(assume.Tenant.Raw)
	if err != nil {
		return err
	}
	stored, err := underlying(ctx, a, policy.Tenant.Name, a.actual.Policy)
	if stored != nil {
		policy = policy.Over(stored, applyTenant)
	}
	a.assumed.Policies = map[string]*engine.Policy{policy.Tenant.Name: policy}
	return err
}

// claimPolicies always replaces a policy, since nothing but its spec is read.
func (a *assumer) claimPolicies(assume *reviewv1.Assumptions) error {
	a.assumed.ClaimPolicies = map[string]*engine.ClaimPolicy{}
	for _, encoded := range assume.ClaimPolicies {
		policy, err := a.engine.DecodeClaimPolicy(encoded.Raw)
		if err != nil {
			return err
		}
		a.assumed.ClaimPolicies[policy.Object.Name] = policy
	}
	return nil
}

func (a *assumer) attributesClasses(ctx context.Context, classes []storagev1.VolumeAttributesClass) error {
	for i := range classes {
		class := &classes[i]
		stored, err := underlying(ctx, a, class.Name, a.actual.AttributesClass)
		if err != nil {
			return err
		}
		if stored != nil {
			class = new(*stored)
			applyMetadata(class, &classes[i])
		}
		a.assumed.Add(class)
	}
	return nil
}
