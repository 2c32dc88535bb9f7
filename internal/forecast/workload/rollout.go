package workload

import (
	"cmp"
	"math"
	"slices"
	"sort"

	corev1 "k8s.io/api/core/v1"

	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Rollout is what applying a workload changes.
type Rollout struct {
	// Claims are the written workload's, with Running set.
	Claims []Claim
	// Freed are the claims of the Pods and runs that are replaced.
	Freed []Claim
	// Gained is how many more claims the Pods get from each ResourceClaimTemplate. It is negative for fewer.
	Gained map[string]int64
	// Surges is set if one old Pod keeps its claims until the new Pods have theirs.
	Surges bool
}

// MakesClaims reports whether any claim is made for the workload, before or after.
func (r *Rollout) MakesClaims() bool { return len(r.Claims)+len(r.Gained) > 0 }

// Over takes a nil stored for a new workload.
func (w *Workload) Over(stored *Workload, classes DeviceClasses) Rollout {
	r := Rollout{Claims: w.Claims(classes), Gained: w.ClaimsByTemplate()}
	if stored == nil {
		return r
	}
	if len(stored.Pods) == 1 && len(w.Pods) == 1 && stored.Pods[0].Count > 0 && mustSurge(w.object, stored.object, w.Pods[0].Count) {
		pods := stored.Pods[0]
		pods.Count--
		stored, r.Surges = &Workload{Namespace: stored.Namespace, Pods: []Pods{pods}}, true
	}
	for name, count := range stored.ClaimsByTemplate() {
		r.Gained[name] -= count
	}
	for _, old := range stored.Claims(classes) {
		at := slices.IndexFunc(r.Claims, func(c Claim) bool {
			return c.Running == 0 && c.Object.GetName() == old.Object.GetName() && forecast.AskAlike(c.Object, old.Object)
		})
		switch {
		case !old.Remade || old.Replicas == 0:
		case at >= 0:
			r.Claims[at].Running = old.Replicas
		default:
			r.Freed = append(r.Freed, old)
		}
	}
	return r
}

// Replica returns the claim of the replica at that position.
func (c *Claim) Replica(position int32) engine.Object {
	if position == 0 {
		return c.Object
	}
	object := c.Object.DeepCopyObject().(engine.Object)
	object.SetName(c.NameOf(position))
	return object
}

// Stored finds how many of count replicas have their claim already, from the one at that position on.
// Controllers make them in order, so it reads only a few. first is nil if there is none.
func (c *Claim) Stored(from, count int32, get func(name string) (engine.Object, error)) (first engine.Object, stored int32, err error) {
	if first, err = get(c.NameOf(from)); first == nil {
		return nil, 0, err
	}
	others := sort.Search(int(max(0, count-1)), func(i int) bool {
		found, getErr := get(c.NameOf(from + 1 + int32(i)))
		err = cmp.Or(err, getErr)
		return found == nil
	})
	return first, 1 + int32(others), err
}

// Update returns a stored claim as the controller will change it, which is mostly not at all.
func (c *Claim) Update(stored engine.Object) engine.Object {
	old, isStorage := stored.(*corev1.PersistentVolumeClaim)
	if !c.Resized || !isStorage {
		return stored
	}
	size := c.Object.(*corev1.PersistentVolumeClaim).Spec.Resources.Requests.Storage()
	if size.Cmp(*old.Spec.Resources.Requests.Storage()) <= 0 {
		return stored
	}
	grown := old.DeepCopy()
	grown.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: *size}
	return grown
}

// AtMostInt32 keeps a product of counts from overflowing.
func AtMostInt32(count int64) int32 { return int32(max(0, min(count, math.MaxInt32))) }
