// Package restore predicts the requests that a Velero restore makes for a claim, and their verdicts.
package restore

import (
	"cmp"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Options are those of the restore.
type Options struct {
	Name, BackupName, VeleroNamespace string
	NamespaceMapping                  map[string]string
	// Namespaces are the source's.
	Namespaces, Resources Filter
	// Selectors are alternatives. Without any, labels do not matter.
	Selectors []labels.Selector
	// ClusterResources is --include-cluster-resources, if it is given.
	ClusterResources *bool
	// WithoutSnapshots is --restore-volumes=false.
	WithoutSnapshots bool
}

// Filter selects by name or glob. Without Include, it selects all that it does not exclude.
type Filter struct{ Include, Exclude []string }

func (f Filter) selectsBy(matches func(pattern string) bool) bool {
	return !slices.ContainsFunc(f.Exclude, matches) && (len(f.Include) == 0 || slices.ContainsFunc(f.Include, matches))
}

func (f Filter) selects(name string) bool {
	return f.selectsBy(func(pattern string) bool { return matchesGlob(pattern, name) })
}

func matchesGlob(pattern, name string) bool {
	matched, _ := path.Match(pattern, name) // A malformed pattern matches nothing.
	return matched
}

func (f Filter) selectsAll() bool {
	return len(f.Exclude) == 0 && (len(f.Include) == 0 || slices.Contains(f.Include, "*"))
}

func (o *Options) includes(kind *kinds.Kind) bool {
	return o.Resources.selectsBy(func(pattern string) bool { return kind.IsCalled(pattern) || matchesGlob(pattern, kind.GroupResource()) })
}

// mayRestore is false for an object that not even another can bring along.
func (o *Options) mayRestore(object engine.Object) bool {
	kind := kinds.Of(object)
	if kind.Scope == kinds.Namespaced {
		return o.includes(kind) && o.Namespaces.selects(object.GetNamespace())
	}
	return o.includes(kind) && ptr.Deref(o.ClusterResources, o.Namespaces.selectsAll())
}

// selects reports whether the object is restored for its own sake.
func (o *Options) selects(object engine.Object) bool {
	matches := func(selector labels.Selector) bool { return selector.Matches(labels.Set(object.GetLabels())) }
	return o.mayRestore(object) && (len(o.Selectors) == 0 || slices.ContainsFunc(o.Selectors, matches))
}

// RestoresVolumes is false if Velero will not look at any PersistentVolume. Otherwise each claim brings its own along.
func (o *Options) RestoresVolumes() bool {
	return ptr.Deref(o.ClusterResources, true) && o.includes(kinds.PersistentVolume)
}

// Target returns the namespace that a backed-up one is restored into.
func (o *Options) Target(namespace string) string {
	return cmp.Or(o.NamespaceMapping[namespace], namespace)
}

// NonAdminName is the name that OADP gives the Restore of a NonAdminRestore, with zeros for its UUID.
// To fit 63 characters it cuts the name first, and then the namespace.
func NonAdminName(namespace, name string) string {
	const uuid, room = "00000000-0000-0000-0000-000000000000", 25
	name = name[:min(len(name), max(0, room-len(namespace)))]
	if name == "" {
		return namespace[:min(len(namespace), room)] + "-" + uuid
	}
	return namespace + "-" + name + "-" + uuid
}
