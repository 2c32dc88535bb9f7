package ask

import (
	"cmp"
	"context"
	"maps"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/claimcheck/claimcheck/internal/manifest"
	"github.com/claimcheck/claimcheck/internal/memory"
	"github.com/claimcheck/claimcheck/internal/predict"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/review/validation"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// AnyUser is the name of an authenticated user of whom nothing else is known.
const AnyUser = "claimcheck:any-user"

var anyone = authenticationv1.UserInfo{Username: AnyUser, Groups: []string{user.AllAuthenticated}}

type offline struct {
	engine  *engine.Engine
	objects map[*manifest.Kind]map[types.NamespacedName]engine.Object
}

// Offline returns a cluster that consists of the objects.
func Offline(objects []manifest.Located, options engine.Options) Cluster {
	state, c := &memory.Objects{}, &offline{objects: map[*manifest.Kind]map[types.NamespacedName]engine.Object{}}
	for _, located := range objects {
		state.Add(located.Object)
		kind := manifest.KindOf(located.Object)
		if c.objects[kind] == nil {
			c.objects[kind] = map[types.NamespacedName]engine.Object{}
		}
		key := types.NamespacedName{Name: located.GetName()}
		if kind.Role != manifest.State || kind == manifest.ConfigMap {
			key.Namespace = located.GetNamespace()
		}
		c.objects[kind][key] = located.Object
	}
	c.engine = engine.New(state.Over(nil), options)
	return c
}

func (c *offline) Storage(ctx context.Context, review *reviewv1.StorageAccessReview) (reviewv1.StorageAccessReviewStatus, error) {
	if errs := validation.StorageAccessReview(review); len(errs) > 0 {
		return reviewv1.StorageAccessReviewStatus{}, errs.ToAggregate()
	}
	return predict.Storage(ctx, c.engine, anyone, review)
}

func (c *offline) Devices(ctx context.Context, review *reviewv1.DeviceClassReview) (reviewv1.DeviceClassReviewStatus, error) {
	if errs := validation.DeviceClassReview(review); len(errs) > 0 {
		return reviewv1.DeviceClassReviewStatus{}, errs.ToAggregate()
	}
	return predict.Devices(ctx, c.engine, anyone, review)
}

func (c *offline) MayInspect(context.Context) (bool, error) { return true, nil }

func (c *offline) Get(_ context.Context, kind *manifest.Kind, namespace, name string) (engine.Object, error) {
	return c.objects[kind][types.NamespacedName{Namespace: namespace, Name: name}], nil
}

func (c *offline) List(_ context.Context, kind *manifest.Kind, namespace string) ([]engine.Object, error) {
	objects := slices.DeleteFunc(slices.Collect(maps.Values(c.objects[kind])), func(o engine.Object) bool { return namespace != "" && o.GetNamespace() != namespace })
	slices.SortFunc(objects, byName)
	return objects, nil
}

func byName(a, b engine.Object) int {
	return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
}
