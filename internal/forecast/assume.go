package forecast

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/claimcheck/claimcheck/internal/state/memory"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Assuming returns an engine that sees the assumed objects in place of the real ones.
func Assuming(ctx context.Context, e *engine.Engine, namespace string, assume *reviewv1.Assumptions) (*engine.Engine, error) {
	if assume == nil {
		return e, nil
	}
	a := &assumer{engine: e, applies: assume.Applied}
	err := errors.Join(
		a.namespace(ctx, namespace, assume), a.volume(ctx, assume.Volume), a.tenant(ctx, assume),
		a.storageClasses(ctx, assume.StorageClasses), a.deviceClasses(ctx, assume.DeviceClasses),
	)
	if err != nil {
		return nil, fmt.Errorf("spec.assume: %w", err)
	}
	return e.WithState(a.assumed.Over(e.State())), nil
}

type assumer struct {
	engine  *engine.Engine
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
	stored, err := a.engine.State().Namespace(ctx, name)
	namespace := *cmp.Or(stored, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	namespace.Labels = labels.Merge(namespace.Labels, assume.NamespaceLabels)
	namespace.Annotations = labels.Merge(namespace.Annotations, assume.NamespaceAnnotations)
	a.assumed.Add(&namespace)
	return err
}

func (a *assumer) volume(ctx context.Context, volume *corev1.PersistentVolume) error {
	if volume == nil {
		return nil
	}
	stored, err := underlying(ctx, a, volume.Name, a.engine.State().Volume)
	if stored != nil {
		volume, err = applyVolume(volume, stored)
	}
	a.assumed.Add(volume)
	return err
}

func (a *assumer) storageClasses(ctx context.Context, classes []storagev1.StorageClass) error {
	stored := map[string]*storagev1.StorageClass{}
	if a.applies && len(classes) > 0 {
		all, err := a.engine.State().StorageClasses(ctx)
		if err != nil {
			return err
		}
		for _, class := range all {
			stored[class.Name] = class
		}
	}
	for i := range classes {
		a.assumed.Add(applyClass(&classes[i], stored[classes[i].Name]))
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
		if stored, err = a.engine.State().DeviceClasses(ctx, names); err != nil {
			return err
		}
	}
	for i := range classes {
		a.assumed.Add(applyClass(&classes[i], stored[classes[i].Name]))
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
	stored, err := underlying(ctx, a, policy.Tenant.Name, a.engine.State().Policy)
	if stored != nil {
		policy = policy.Over(stored, applyTenant)
	}
	a.assumed.Policies = map[string]*engine.Policy{policy.Tenant.Name: policy}
	return err
}
