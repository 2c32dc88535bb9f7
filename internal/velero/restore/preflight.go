package restore

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/forecast/makers"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/velero/backup"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// reasonMappedClassNotFound is Velero's own refusal, not admission's.
const reasonMappedClassNotFound reviewv1.Reason = "MappedClassNotFound"

// Preflight is a whole restore before it starts. Ask its Questions, and then have it Conclude.
type Preflight struct {
	// Namespaces are those that Velero will create.
	Namespaces []*corev1.Namespace
	// Claims and Workloads are as Velero submits them. Workloads that exist are left out.
	Claims, Workloads []engine.Object
	// DeviceClasses are those that Velero will create, by name.
	DeviceClasses map[string]*resourcev1.DeviceClass
	Notes         []string

	predictor    *Predictor
	plans        []*plan
	classMapping map[string]string
}

// Preflight works out what the restore will create.
func (p *Predictor) Preflight(ctx context.Context, b *backup.Backup, table *makers.Table) (_ *Preflight, err error) {
	f := &Preflight{predictor: p, Notes: caveats(b)}
	contents := p.Select(ctx, b, table)
	p.IsUsed = contents.IsUsed
	if err := p.checkNames(b); err != nil {
		return nil, err
	}
	if f.classMapping, err = p.classMapping(ctx); err != nil {
		return nil, err
	}
	if p.WithoutSnapshots {
		p.clearsVolumeNames = p.hasCSIFeature(ctx, b)
	}
	if err := cmp.Or(f.gatherCreated(ctx, contents), f.gatherWorkloads(ctx, contents)); err != nil {
		return nil, err
	}
	for _, volume := range contents.volumes {
		volume.Spec.StorageClassName = cmp.Or(f.classMapping[volume.Spec.StorageClassName], volume.Spec.StorageClassName)
	}
	f.plans = ask.Each(contents.claims, nil, func(object engine.Object) *plan {
		stored, isStorage := object.(*corev1.PersistentVolumeClaim)
		if !isStorage {
			return p.plan(ctx, Item{Object: object})
		}
		info := b.Volumes.Info(stored)
		planned := p.plan(ctx, Item{p.prepare(stored, info, f.classMapping), contents.volumes[stored.Spec.VolumeName], info.BackupMethod})
		planned.mappedClass = f.classMapping[ptr.Deref(stored.Spec.StorageClassName, "")]
		return planned
	})
	for _, planned := range f.plans {
		if planned.volume != nil {
			p.created.Add(planned.volume)
		}
		if planned.creation != nil {
			f.Claims = append(f.Claims, planned.creation.Object)
		}
	}
	return f, nil
}

// Questions are about Velero's own creations, in their order. Ask them with the Predictor's Assume.
func (f *Preflight) Questions() (questions []*ask.Pending) {
	for _, planned := range f.plans {
		questions = append(questions, planned.questions()...)
	}
	return questions
}

// Conclude returns what will become of each claim of the backup.
func (f *Preflight) Conclude(ctx context.Context, progress ask.Progress) []Judgement {
	return ask.Each(f.plans, progress, func(planned *plan) Judgement {
		result := f.predictor.conclude(ctx, planned)
		if planned.mappedClass != "" && result.Err == nil {
			f.predictor.requireClass(ctx, planned.mappedClass, &result)
		}
		return result
	})
}

// checkNames refuses a filter or mapping that names nothing: the answer would be about another restore.
func (o *Options) checkNames(b *backup.Backup) error {
	present := b.Namespaces()
	for _, pattern := range slices.AppendSeq(slices.Clone(o.Namespaces.Include), maps.Keys(o.NamespaceMapping)) {
		if pattern != "*" && !slices.ContainsFunc(present, func(name string) bool { return matchesGlob(pattern, name) }) {
			return fmt.Errorf("backup %q has no namespace %q", b.Name, pattern)
		}
	}
	return nil
}

// gatherCreated finds the namespaces, classes, quotas and limit ranges that the restore makes. It changes none that exists.
func (f *Preflight) gatherCreated(ctx context.Context, contents *Contents) error {
	p := f.predictor
	// A namespace that the backup lacks is made bare.
	namespaces := map[string]*corev1.Namespace{}
	for _, object := range slices.Concat(contents.claims, contents.workloads) {
		name := p.Target(object.GetNamespace())
		namespaces[name] = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	}
	var candidates []engine.Object
	for _, object := range contents.others {
		if kinds.Of(object) == kinds.Namespace {
			name := p.Target(object.GetName())
			namespaces[name] = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: object.GetLabels(), Annotations: object.GetAnnotations()}}
		} else {
			candidates = append(candidates, submitted(&p.Options, object))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(namespaces)) {
		candidates = append(candidates, namespaces[name])
	}
	missing, err := p.missing(ctx, candidates)
	p.created.Add(missing...)
	f.DeviceClasses = p.created.DeviceClasses
	for _, object := range missing {
		if namespace, isNamespace := object.(*corev1.Namespace); isNamespace {
			f.Namespaces = append(f.Namespaces, namespace)
		}
	}
	return err
}

func (f *Preflight) gatherWorkloads(ctx context.Context, contents *Contents) (err error) {
	var candidates []engine.Object
	for _, stored := range contents.workloads {
		object := submitted(&f.predictor.Options, stored)
		if set, isSet := object.(*appsv1.StatefulSet); isSet {
			for i := range set.Spec.VolumeClaimTemplates {
				mapClass(&set.Spec.VolumeClaimTemplates[i], f.classMapping)
			}
		}
		candidates = append(candidates, object)
	}
	f.Workloads, err = f.predictor.missing(ctx, candidates)
	return err
}

// missing returns the objects that the cluster lacks. A workload that may not be read counts as missing.
func (p *Predictor) missing(ctx context.Context, objects []engine.Object) (missing []engine.Object, _ error) {
	for _, object := range objects {
		kind := kinds.Of(object)
		live, err := p.Cluster.Get(ctx, kind, object.GetNamespace(), object.GetName())
		if err != nil && (kind.Scope == kinds.ClusterScoped || !apierrors.IsForbidden(err)) {
			return nil, err
		}
		if live == nil {
			missing = append(missing, object)
		}
	}
	return missing, nil
}

func caveats(b *backup.Backup) (notes []string) {
	if slices.ContainsFunc(b.Objects, func(o backup.Object) bool { return kinds.Of(o.Object) == kinds.Tenant }) {
		notes = append(notes, "the Tenants in the backup do not count, since Velero restores them after the claims; to use them, first restore with "+
			"--include-resources tenants.capsule.clastix.io,claimpolicies,storageclasses,deviceclasses")
	}
	if b.Phase != "" && b.Phase != "Completed" {
		notes = append(notes, "the backup's phase is "+b.Phase)
	}
	if b.Volumes == nil {
		notes = append(notes, "the archive came without its volumeinfo file, so native snapshots and file-system backups were treated as volumes without a snapshot; give the backup's folder")
	}
	return append(notes, "not predicted: resource modifiers and policies, other plugins, --existing-resource-policy=update, "+
		"and the backed-up labels that Velero finally writes onto new volumes")
}
