package restore

import (
	"context"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/claimcheck/claimcheck/internal/forecast/makers"
	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/velero/backup"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Contents is the part of a backup that a restore brings back. Its objects have their source's namespaces.
type Contents struct {
	// claims are in the order in which Velero creates them.
	claims  []engine.Object
	volumes map[string]*corev1.PersistentVolume
	// others are the namespaces, classes, ClaimPolicies, quotas and limit ranges.
	others []engine.Object
	// workloads lack those that another of them controls.
	workloads []engine.Object
	// used has the claims that a restored Pod will mount, and series those that are made for replicas.
	used   sets.Set[types.NamespacedName]
	series []workload.Claim
}

// Select applies the restore's filters to the backup.
func (o *Options) Select(ctx context.Context, b *backup.Backup, table *makers.Table) *Contents {
	c := &Contents{volumes: map[string]*corev1.PersistentVolume{}, used: sets.New[types.NamespacedName]()}
	objects := slices.SortedFunc(slices.Values(b.Objects), func(a, b backup.Object) int { return strings.Compare(a.Entry, b.Entry) })
	// A Pod brings its claims along, whatever their labels.
	brought := sets.New[types.NamespacedName]()
	for _, object := range objects {
		if kinds.Of(object.Object).Role != kinds.Workload || !o.selects(object.Object) || hasEnded(object.Object) {
			continue
		}
		c.workloads = append(c.workloads, object.Object)
		named := c.noteUses(ctx, object.Object, table)
		if kinds.Of(object.Object) == kinds.Pod {
			brought.Insert(named...)
		}
	}
	c.workloads = withoutControlled(c.workloads)
	for _, object := range objects {
		switch kind := kinds.Of(object.Object); {
		case kind == kinds.PersistentVolume:
			c.volumes[object.GetName()] = object.Object.(*corev1.PersistentVolume)
		case kind == kinds.Namespace && o.Namespaces.selects(object.GetName()):
			c.others = append(c.others, object.Object)
		case kind == kinds.PersistentVolumeClaim && brought.Has(keyOf(object)) && o.mayRestore(object.Object):
			c.claims = append(c.claims, object.Object)
		case kind == kinds.Namespace || kind == kinds.Tenant || kind.Role == kinds.Workload || !o.selects(object.Object):
		case kind.Role == kinds.Claim:
			c.claims = append(c.claims, object.Object)
		default:
			c.others = append(c.others, object.Object)
		}
	}
	return c
}

func keyOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// hasEnded is true for the Pods and Jobs that Velero passes over.
func hasEnded(object engine.Object) bool {
	switch object := object.(type) {
	case *corev1.Pod:
		return object.Status.Phase == corev1.PodSucceeded || object.Status.Phase == corev1.PodFailed
	case *batchv1.Job:
		return object.Status.CompletionTime != nil
	default:
		return false
	}
}

func withoutControlled(workloads []engine.Object) []engine.Object {
	present := sets.New[types.UID]()
	for _, object := range workloads {
		present.Insert(object.GetUID())
	}
	return slices.DeleteFunc(workloads, func(object engine.Object) bool {
		owner := metav1.GetControllerOf(object)
		return owner != nil && present.Has(owner.UID)
	})
}

// noteUses returns the claims that the workload's Pods name.
func (c *Contents) noteUses(ctx context.Context, object engine.Object, table *makers.Table) (named []types.NamespacedName) {
	w, err := table.Workload(ctx, object, object, makers.NothingElse)
	// A CronJob's next Pod may be days away.
	if _, isCronJob := object.(*batchv1.CronJob); err != nil || isCronJob {
		return nil
	}
	c.series = append(c.series, w.Claims(nil)...)
	for _, pods := range w.Pods {
		for _, volume := range pods.Spec.Volumes {
			if source := volume.PersistentVolumeClaim; source != nil && pods.Count > 0 {
				named = append(named, types.NamespacedName{Namespace: w.Namespace, Name: source.ClaimName})
			}
		}
	}
	c.used.Insert(named...)
	return named
}

// IsUsed reports whether a Pod that the restore brings about will mount the backed-up claim.
func (c *Contents) IsUsed(claim engine.Object) bool {
	const mostReplicas = 1000
	return c.used.Has(keyOf(claim)) || slices.ContainsFunc(c.series, func(series workload.Claim) bool {
		for replica := int32(0); series.Object.GetNamespace() == claim.GetNamespace() && replica < min(series.Replicas, mostReplicas); replica++ {
			if series.NameOf(replica) == claim.GetName() {
				return true
			}
		}
		return false
	})
}
