package admin

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// compareAccess adds the classes and volumes that a namespace may use more freely after the edit.
func (e *edit) compareAccess(ctx context.Context, progress ask.Progress, r *report.Report) error {
	// A rule can give only a volume that has no label, and that no claim holds.
	var pool []engine.Object
	byOwner := map[string][]engine.Object{}
	for _, object := range e.stored[kinds.PersistentVolume] {
		owner, labelled := object.GetLabels()[tenant.Label]
		switch {
		case object.(*corev1.PersistentVolume).Status.Phase == corev1.VolumeBound:
		case labelled:
			byOwner[owner] = append(byOwner[owner], object)
		default:
			pool = append(pool, object)
		}
	}
	common := slices.Concat(e.stored[kinds.StorageClass], e.stored[kinds.VolumeAttributesClass], e.stored[kinds.DeviceClass], pool)
	widenings, err := ask.All(e.namespaces, progress, func(namespace string) (found widening, _ error) {
		// A namespace that joins a Tenant gets that Tenant's volumes.
		tenants, _, err := e.after.sourcesOf(ctx, namespace)
		things := common
		for _, name := range tenants {
			things = slices.Concat(common, byOwner[name])
		}
		for _, thing := range things {
			err = cmp.Or(err, found.compare(ctx, e, namespace, thing))
		}
		return found, err
	})
	if err != nil {
		return err
	}
	for _, found := range widenings {
		r.Results = append(r.Results, found.summed()...)
	}
	return e.compareOpenness(ctx, pool, r)
}

// widening gathers results, each of which stands for all the things of a kind that fare alike.
type widening struct{ results []report.Result }

func (w *widening) compare(ctx context.Context, e *edit, namespace string, thing engine.Object) error {
	after, err := e.after.AccessTo(ctx, namespace, thing)
	if err != nil || after.Reach == engine.Never {
		return err
	}
	before, err := e.before.AccessTo(ctx, namespace, thing)
	result := resultFor(after)
	switch {
	case after.Reach > before.Reach && after.Reach == engine.Always:
		result.Message = "any claim there may now use it"
	case after.Reach > before.Reach:
		result.Message = "some claims there may now use it"
	case after.Reach == before.Reach && !slices.EqualFunc(before.Limits, after.Limits, isSameLimit):
		result.Message = "the limits on its use change, which may let more claims pass"
	default:
		return err
	}
	result.Kind, result.Namespace = kinds.Of(thing).Name, namespace
	w.add(result, thing.GetName())
	return err
}

// isSameLimit lets a rule move without counting as changed.
func isSameLimit(a, b engine.Limit) bool { return a.Action == b.Action && a.When == b.When }

func (w *widening) add(result report.Result, name string) {
	at := slices.IndexFunc(w.results, func(r report.Result) bool {
		return r.Kind == result.Kind && r.Message == result.Message && ptr.Equal(r.Rule, result.Rule) && slices.Equal(r.Notes, result.Notes)
	})
	if at < 0 {
		result.Outcome = report.Widened
		at, w.results = len(w.results), append(w.results, result)
	}
	w.results[at].Names = append(w.results[at].Names, name)
}

// summed names each result after the first things that it stands for.
func (w *widening) summed() []report.Result {
	const mostNames = 3
	for i := range w.results {
		w.results[i].Name = report.FirstOf(w.results[i].Names, mostNames)
	}
	return w.results
}

// compareOpenness adds the volumes that leave the last pool that they were in.
func (e *edit) compareOpenness(ctx context.Context, pool []engine.Object, r *report.Report) error {
	var found widening
	for _, object := range pool {
		volume := object.(*corev1.PersistentVolume)
		was, beforeErr := e.before.isOpenToAll(ctx, volume)
		is, err := e.after.isOpenToAll(ctx, volume)
		if err := cmp.Or(beforeErr, err); err != nil {
			return err
		}
		if is && !was {
			result := report.Result{Kind: kinds.PersistentVolume.Name}
			result.Message = "no rule selects it any more, so Kubernetes may give it to any claim that fits, in any namespace"
			found.add(result, volume.Name)
		}
	}
	r.Results = append(r.Results, found.summed()...)
	return nil
}
