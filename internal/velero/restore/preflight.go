package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/velero/backup"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// reasonMappedClassNotFound is Velero's own refusal, not admission's.
const reasonMappedClassNotFound reviewv1.Reason = "MappedClassNotFound"

// Filter selects source namespaces by name or glob.
type Filter struct{ Include, Exclude []string }

func (f Filter) selects(namespace string) bool {
	matches := func(pattern string) bool {
		matched, _ := path.Match(pattern, namespace) // A malformed pattern matches nothing, which is reported.
		return matched
	}
	return !slices.ContainsFunc(f.Exclude, matches) && (len(f.Include) == 0 || slices.ContainsFunc(f.Include, matches))
}

func (f Filter) selectsAll() bool {
	return len(f.Exclude) == 0 && (len(f.Include) == 0 || slices.Contains(f.Include, "*"))
}

// Prediction is what will become of a whole restore.
type Prediction struct {
	Claims []Judgement
	// NotChecked are the claims that controllers will make after it.
	NotChecked []string
	Notes      []string
}

// Preflight judges every claim of a backup before the restore starts.
func (p *Predictor) Preflight(ctx context.Context, b *backup.Backup, filter Filter, progress ask.Progress) (*Prediction, error) {
	if err := checkNames(b, filter, p.NamespaceMapping); err != nil {
		return nil, err
	}
	classMapping, err := p.classMapping(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.gatherCreated(ctx, b, filter); err != nil {
		return nil, err
	}
	volumes := map[string]*corev1.PersistentVolume{}
	var items []backup.Object
	for _, object := range b.Objects {
		if volume, ok := object.Object.(*corev1.PersistentVolume); ok {
			volumes[volume.Name] = volume
			volume.Spec.StorageClassName = cmp.Or(classMapping[volume.Spec.StorageClassName], volume.Spec.StorageClassName)
		} else if kinds.Of(object.Object).Role == kinds.Claim && filter.selects(object.GetNamespace()) {
			items = append(items, object)
		}
	}
	slices.SortFunc(items, func(a, b backup.Object) int { return strings.Compare(a.Entry, b.Entry) })

	r := &Prediction{}
	r.Claims = ask.Each(items, progress, func(object backup.Object) Judgement {
		stored, isStorage := object.Object.(*corev1.PersistentVolumeClaim)
		if !isStorage {
			return p.Judge(ctx, Item{Object: object.Object})
		}
		info := b.Volumes.Info(stored)
		result := p.Judge(ctx, Item{p.prepare(stored, info, classMapping), volumes[stored.Spec.VolumeName], info.BackupMethod})
		if mapped := classMapping[*cmp.Or(stored.Spec.StorageClassName, new(""))]; mapped != "" {
			p.requireClass(ctx, mapped, &result)
		}
		return result
	})
	p.nameTheUnforeseen(r, b, filter)
	return r, nil
}

// checkNames refuses a filter or mapping that names nothing: the answer would be about another restore.
func checkNames(b *backup.Backup, filter Filter, mapping map[string]string) error {
	present := sets.New[string]()
	for _, object := range b.Objects {
		if kinds.Of(object.Object) == kinds.Namespace {
			present.Insert(object.GetName())
		} else if object.GetNamespace() != "" {
			present.Insert(object.GetNamespace())
		}
	}
	for _, pattern := range slices.AppendSeq(slices.Clone(filter.Include), maps.Keys(mapping)) {
		if pattern != "*" && !present.Has(pattern) && !slices.ContainsFunc(present.UnsortedList(), Filter{Include: []string{pattern}}.selects) {
			return fmt.Errorf("backup %q has no namespace %q", b.Name, pattern)
		}
	}
	return nil
}

// classMapping reads the ConfigMap of Velero's change-storage-class action.
func (p *Predictor) classMapping(ctx context.Context) (map[string]string, error) {
	all, err := p.Cluster.List(ctx, kinds.ConfigMap, p.VeleroNamespace)
	all = slices.DeleteFunc(all, func(o engine.Object) bool {
		_, isConfig := o.GetLabels()["velero.io/plugin-config"]
		return !isConfig || o.GetLabels()["velero.io/change-storage-class"] != "RestoreItemAction"
	})
	switch len(all) {
	case 0:
		return nil, err
	case 1:
		return all[0].(*corev1.ConfigMap).Data, nil
	default:
		return nil, errors.New("there is more than one change-storage-class ConfigMap, so Velero would fail every claim; keep one")
	}
}

func (p *Predictor) requireClass(ctx context.Context, name string, result *Judgement) {
	if result.Err != nil || p.created.StorageClasses[name] != nil {
		return
	}
	class, err := p.Cluster.Get(ctx, kinds.StorageClass, "", name)
	if class != nil {
		return
	}
	result.Fix, result.Notes, result.Err = "", nil, err
	result.Answer = claims.Answer{}
	result.Decision = reviewv1.Decision{
		Reason:  reasonMappedClassNotFound,
		Message: fmt.Sprintf("Velero maps the class to %q, which does not exist, and so fails the claim; create it, or correct the ConfigMap", name),
	}
}

// gatherCreated finds the namespaces and classes that the restore makes before its claims. It
// changes none that exists, and makes classes only if it restores cluster resources.
func (p *Predictor) gatherCreated(ctx context.Context, b *backup.Backup, filter Filter) error {
	candidates := map[*kinds.Kind]map[string]engine.Object{kinds.Namespace: {}, kinds.StorageClass: {}, kinds.DeviceClass: {}}
	namespaces := candidates[kinds.Namespace]
	for _, object := range b.Objects {
		switch kind := kinds.Of(object.Object); {
		case kind == kinds.Namespace && filter.selects(object.GetName()):
			created := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.Target(object.GetName()), Labels: object.GetLabels(), Annotations: object.GetAnnotations()}}
			namespaces[created.Name] = created
		case kind.Role == kinds.Claim && filter.selects(object.GetNamespace()) && namespaces[p.Target(object.GetNamespace())] == nil:
			// A namespace that the backup lacks is made bare.
			created := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.Target(object.GetNamespace())}}
			namespaces[created.Name] = created
		case kind != kinds.Namespace && candidates[kind] != nil && *cmp.Or(p.ClusterResources, new(filter.selectsAll())):
			candidates[kind][object.GetName()] = object.Object
		}
	}
	for kind, objects := range candidates {
		for name, object := range objects {
			if live, err := p.Cluster.Get(ctx, kind, "", name); err != nil {
				return err
			} else if live == nil {
				p.created.Add(object)
			}
		}
	}
	return nil
}

func (p *Predictor) nameTheUnforeseen(r *Prediction, b *backup.Backup, filter Filter) {
	restored := map[string]bool{}
	for i := range r.Claims {
		restored[r.Claims[i].Namespace+"/"+r.Claims[i].Name] = true
	}
	if slices.ContainsFunc(b.Objects, func(o backup.Object) bool { return kinds.Of(o.Object) == kinds.Tenant }) {
		r.Notes = append(r.Notes, "the Tenants in the backup do not count, since Velero restores them after the claims; to use them, first restore with "+
			"--include-resources tenants.capsule.clastix.io,storageclasses,deviceclasses")
	}
	for _, object := range b.Objects {
		if kinds.Of(object.Object) != kinds.StatefulSet || !filter.selects(object.GetNamespace()) {
			continue
		}
		for _, claim := range workload.Claims(object.Object) {
			if name := p.Target(object.GetNamespace()) + "/" + claim.Object.GetName(); !restored[name] {
				r.NotChecked = append(r.NotChecked, fmt.Sprintf("%s: its controller, not Velero, will create the claim %s", claim.Owner, name))
			}
		}
	}
	if b.Phase != "" && b.Phase != "Completed" {
		r.Notes = append(r.Notes, "the backup's phase is "+b.Phase)
	}
	if b.Volumes == nil {
		r.Notes = append(r.Notes, "the archive came without its volumeinfo file, so native snapshots and file-system backups were taken for volumes without a snapshot; give the backup's folder")
	}
	r.Notes = append(r.Notes, "not predicted: resource modifiers, other plugins, resource filters and label selectors, "+
		"--restore-volumes=false, --existing-resource-policy=update, and the backed-up labels that Velero finally writes onto new volumes")
}
