package ask

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/state"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// anyone is an authenticated user of whom nothing else is known.
var anyone = authenticationv1.UserInfo{Username: "claimcheck:any-user", Groups: []string{user.AllAuthenticated}}

type local struct{ responder claims.Responder }

// Local answers reviews in this process.
func Local(responder claims.Responder) Reviewer { return local{responder} }

type offline struct {
	Reviewer
	objects map[Scope]map[string]engine.Object
	state   state.Cluster
}

// Offline returns a cluster that consists of the objects.
func Offline(objects []engine.Object, options engine.Options) Cluster {
	known, byScope := &memory.Objects{}, map[Scope]map[string]engine.Object{}
	for _, object := range objects {
		known.Add(object)
		key := Scope{Kind: kinds.Of(object)}
		if key.Kind.Scope == kinds.Namespaced {
			key.Namespace = object.GetNamespace()
		}
		if byScope[key] == nil {
			byScope[key] = map[string]engine.Object{}
		}
		byScope[key][object.GetName()] = object
	}
	cluster := known.Over(nil)
	return &offline{Local(claims.Responder{Engine: engine.New(nil, options), Cluster: cluster}), byScope, cluster}
}

func (c local) Review(ctx context.Context, kind claims.Review, review reviewv1.Review) (reviewv1.Review, error) {
	return review, c.responder.Respond(ctx, anyone, kind, review)
}

func (c *offline) MayInspect(context.Context) (bool, error) { return true, nil }

func (c *offline) Knows(kind *kinds.Kind) bool { return c.state.Knows(kind) }

func (c *offline) Get(_ context.Context, kind *kinds.Kind, namespace, name string) (engine.Object, error) {
	return c.objects[Scope{kind, namespace}][name], nil
}

func (c *offline) List(_ context.Context, kind *kinds.Kind, namespace string) ([]engine.Object, error) {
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

// ErrOffline means that there is no cluster to change.
var ErrOffline = errors.New("--state describes the cluster, so nothing was changed")

func (c *offline) PatchVolume(context.Context, string, []byte) error { return ErrOffline }

func (c *offline) Self(context.Context) (reviewv1.Inspection, error) {
	return reviewv1.Inspection{}, nil
}

func (c *offline) Serves(context.Context, string) (bool, error) { return true, nil }
