package makers

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/claimcheck/claimcheck/artifacts"
	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Table has the shipped makers, and those that are added. The zero value is ready for use, and
// reads nothing until a custom kind is asked about. Only Add is not safe for concurrent use.
type Table struct {
	load   sync.Once
	makers []*compiled
	// strangers maps the schema.GroupVersionKind of a kind that no maker has to its *kinds.Kind.
	strangers sync.Map
}

type compiled struct {
	*Maker
	kinds    []*kinds.Kind
	compiler func() *compiler
}

// Shipped returns the makers that come with claimcheck.
func Shipped() (shipped []*Maker) {
	files, err := fs.Glob(artifacts.ClaimMakers, "chart/files/claim-makers/*.yaml")
	utilruntime.Must(err)
	for _, file := range files {
		text, err := artifacts.ClaimMakers.ReadFile(file)
		maker := &Maker{}
		utilruntime.Must(errors.Join(err, yaml.Unmarshal(text, maker)))
		shipped = append(shipped, maker)
	}
	return shipped
}

func (t *Table) all() []*compiled {
	t.load.Do(func() {
		for _, maker := range Shipped() {
			t.makers = append(t.makers, prepare(maker))
		}
	})
	return t.makers
}

func prepare(maker *Maker) *compiled {
	c := &compiled{Maker: maker, compiler: sync.OnceValue(func() *compiler { return compile(&maker.Spec) })}
	for _, kind := range maker.Spec.Kinds {
		var apiVersions []string
		for _, version := range kind.Versions {
			apiVersions = append(apiVersions, kind.Group+"/"+version)
		}
		c.kinds = append(c.kinds, kinds.NewCustom(kind.Kind, kind.Resource, apiVersions, kinds.Scope(!kind.ClusterScoped)))
	}
	return c
}

// Add puts a maker before the others, or returns what is wrong with it. If one has its name, it
// takes that one's place, and keeps the keys of that one's spec which it leaves out.
func (t *Table) Add(added Maker) field.ErrorList {
	if added.TypeMeta != Type {
		return field.ErrorList{field.Invalid(field.NewPath("apiVersion"), added.APIVersion+" "+added.Kind, "must be "+Type.APIVersion+" "+Type.Kind)}
	}
	if added.Metadata.Name == "" {
		return field.ErrorList{field.Required(field.NewPath("metadata", "name"), "")}
	}
	others := slices.Clone(t.all())
	if at := slices.IndexFunc(others, func(c *compiled) bool { return c.Metadata.Name == added.Metadata.Name }); at >= 0 {
		added.Spec = added.Spec.over(&others[at].Spec)
		others = slices.Delete(others, at, at+1)
	}
	ready := prepare(&added)
	if errs := ready.compiler().errs; len(errs) > 0 {
		return errs
	}
	t.makers = append([]*compiled{ready}, others...)
	return nil
}

func (s Spec) over(base *Spec) Spec {
	return Spec{
		Kinds: listOr(s.Kinds, base.Kinds), Creator: cmp.Or(s.Creator, base.Creator),
		Variables: listOr(s.Variables, base.Variables), Claims: listOr(s.Claims, base.Claims), Pods: listOr(s.Pods, base.Pods),
		Unforeseen: listOr(s.Unforeseen, base.Unforeseen),
	}
}

func listOr[T any](list, otherwise []T) []T {
	if list == nil {
		return otherwise
	}
	return list
}

// Kinds returns every kind that a maker has.
func (t *Table) Kinds() (listed []*kinds.Kind) {
	for _, maker := range t.all() {
		listed = append(listed, maker.kinds...)
	}
	return listed
}

// Kind describes a custom kind. For one that no maker has, the resource is a guess.
func (t *Table) Kind(gvk schema.GroupVersionKind) (_ *kinds.Kind, listed bool) {
	apiVersion := gvk.GroupVersion().String()
	for _, maker := range t.all() {
		for _, kind := range maker.kinds {
			if kind.Name == gvk.Kind && slices.Contains(kind.APIVersions, apiVersion) {
				return kind, true
			}
		}
	}
	plural, _ := meta.UnsafeGuessKindToResource(gvk)
	kind, _ := t.strangers.LoadOrStore(gvk, kinds.NewCustom(gvk.Kind, plural.Resource, []string{apiVersion}, kinds.Namespaced))
	return kind.(*kinds.Kind), false
}

// Reader returns the object that another refers to, or nil.
type Reader func(ctx context.Context, kind *kinds.Kind, namespace, name string) (engine.Object, error)

// NothingElse is the Reader of those who can read no other object.
func NothingElse(context.Context, *kinds.Kind, string, string) (engine.Object, error) {
	return nil, nil
}

// Workload forecasts what controllers make of an object of any kind of workload. stored is the
// cluster's copy, or nil. An error is a fault of the object, or a failure of read.
func (t *Table) Workload(ctx context.Context, object, stored engine.Object, read Reader) (*workload.Workload, error) {
	custom, isCustom := object.(*kinds.Custom)
	if !isCustom {
		return workload.Of(object, stored), nil
	}
	for _, maker := range t.all() {
		if slices.Contains(maker.kinds, kinds.Of(object)) {
			return maker.evaluate(ctx, custom, stored, t.referring(custom.GroupVersionKind().Group, custom.GetNamespace(), read))
		}
	}
	return searchStranger(custom), nil
}

// referring returns a function that reads what an object of the group and namespace refers to.
func (t *Table) referring(group, namespace string, read Reader) referrer {
	return func(ctx context.Context, kindName, name string) (engine.Object, error) {
		for _, kind := range append(t.Kinds(), kinds.WithRole(kinds.Workload)...) {
			if its := kind.Best().Group; kind.Name != kindName || kinds.IsCustomGroup(its) && its != group {
				continue
			}
			if kind.Scope == kinds.ClusterScoped {
				return read(ctx, kind, "", name)
			}
			return read(ctx, kind, namespace, name)
		}
		return nil, nil
	}
}

// Rollout forecasts what applying the object changes. It takes a nil stored for a new one.
func (t *Table) Rollout(ctx context.Context, object, stored engine.Object, read Reader, classes workload.DeviceClasses) (*workload.Workload, workload.Rollout, error) {
	written, err := t.Workload(ctx, object, stored, read)
	if err != nil {
		return nil, workload.Rollout{}, err
	}
	var before *workload.Workload
	if stored != nil {
		// The edit may be what mends a faulty one, which has then made nothing.
		before, _ = t.Workload(ctx, stored, stored, read)
	}
	return written, written.Over(before, classes), nil
}
