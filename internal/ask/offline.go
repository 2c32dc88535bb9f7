package ask

import (
	"cmp"
	"context"
	"maps"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/review/validation"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// anyone is an authenticated user of whom nothing else is known.
var anyone = authenticationv1.UserInfo{Username: "claimcheck:any-user", Groups: []string{user.AllAuthenticated}}

type local struct{ engine *engine.Engine }

// Local answers reviews with an engine of this process.
func Local(e *engine.Engine) Reviewer { return local{e} }

type offline struct {
	Reviewer
	objects map[Scope]map[string]engine.Object
}

// Offline returns a cluster that consists of the objects.
func Offline(objects []manifest.Located, options engine.Options) Cluster {
	state, byScope := &memory.Objects{}, map[Scope]map[string]engine.Object{}
	for _, located := range objects {
		state.Add(located.Object)
		key := Scope{Kind: manifest.KindOf(located.Object)}
		if key.Kind.Role != manifest.State || key.Kind == manifest.ConfigMap {
			key.Namespace = located.GetNamespace()
		}
		if byScope[key] == nil {
			byScope[key] = map[string]engine.Object{}
		}
		byScope[key][located.GetName()] = located.Object
	}
	return &offline{Local(engine.New(state.Over(nil), options)), byScope}
}

func (c local) Storage(ctx context.Context, review *reviewv1.StorageAccessReview) (reviewv1.StorageAccessReviewStatus, error) {
	if errs := validation.StorageAccessReview(review); len(errs) > 0 {
		return reviewv1.StorageAccessReviewStatus{}, errs.ToAggregate()
	}
	return forecast.Storage(ctx, c.engine, anyone, review)
}

func (c local) Devices(ctx context.Context, review *reviewv1.DeviceClassReview) (reviewv1.DeviceClassReviewStatus, error) {
	if errs := validation.DeviceClassReview(review); len(errs) > 0 {
		return reviewv1.DeviceClassReviewStatus{}, errs.ToAggregate()
	}
	return forecast.Devices(ctx, c.engine, anyone, review)
}

func (c *offline) MayInspect(context.Context) (bool, error) { return true, nil }

func (c *offline) Get(_ context.Context, kind *manifest.Kind, namespace, name string) (engine.Object, error) {
	return c.objects[Scope{kind, namespace}][name], nil
}

func (c *offline) List(_ context.Context, kind *manifest.Kind, namespace string) ([]engine.Object, error) {
	objects := slices.Collect(maps.Values(c.objects[Scope{kind, namespace}]))
	if namespace == "" {
		for key, inNamespace := range c.objects {
			if key.Kind == kind && key.Namespace != "" {
				objects = slices.AppendSeq(objects, maps.Values(inNamespace))
			}
		}
	}
	slices.SortFunc(objects, byName)
	return objects, nil
}

func byName(a, b engine.Object) int {
	return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
}
