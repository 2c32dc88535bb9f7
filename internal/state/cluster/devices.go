package cluster

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/state"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// deviceCache holds what the scheduler allocates from.
type deviceCache struct {
	slices *Mirror[resourcev1.ResourceSlice]
	nodes  *Mirror[corev1.Node]
	claims *Mirror[resourcev1.ResourceClaim]

	// gathered is shared by all reviews until one of the mirrors changes.
	gathered atomic.Pointer[func() *state.Devices]
}

func newDeviceCache(s *State) *deviceCache {
	c := &deviceCache{
		slices: addOnDemand(s, kinds.ResourceSlice, whole[resourcev1.ResourceSlice]),
		nodes:  addOnDemand(s, kinds.Node, keepNode),
		claims: addOnDemand(s, kinds.ResourceClaim, keepAllocation),
	}
	c.slices.OnChange(func(string, *resourcev1.ResourceSlice, *resourcev1.ResourceSlice) { c.outdate() })
	c.nodes.OnChange(func(string, *corev1.Node, *corev1.Node) { c.outdate() })
	c.claims.OnChange(func(string, *resourcev1.ResourceClaim, *resourcev1.ResourceClaim) { c.outdate() })
	c.outdate()
	return c
}

func (c *deviceCache) outdate() {
	c.gathered.Store(new(sync.OnceValue(func() *state.Devices {
		return state.NewDevices(c.slices.AllCached(), c.nodes.AllCached(), c.claims.AllCached())
	})))
}

// Devices implements state.Cluster.
func (s *State) Devices(ctx context.Context) (*state.Devices, error) {
	c := s.devices
	// All three fill at once.
	c.nodes.demand.note()
	c.claims.demand.note()
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	if err := errors.Join(c.slices.await(ctx), c.nodes.await(ctx), c.claims.await(ctx)); err != nil {
		return nil, err
	}
	return (*c.gathered.Load())(), nil
}

// keepNode keeps the labels, and whether the node is cordoned.
func keepNode(object engine.Object, cached *corev1.Node) *corev1.Node {
	node := object.(*corev1.Node)
	if cached != nil && maps.Equal(cached.Labels, node.Labels) && cached.Spec.Unschedulable == node.Spec.Unschedulable {
		return cached
	}
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}, Spec: corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable}}
}

// keepAllocation keeps only which devices the claim holds: the rest is as large as a tenant likes.
func keepAllocation(object engine.Object, _ *resourcev1.ResourceClaim) *resourcev1.ResourceClaim {
	allocation := object.(*resourcev1.ResourceClaim).Status.Allocation
	if allocation == nil {
		return nil
	}
	held := resourcev1.DeviceAllocationResult{Results: state.Holdings(allocation)}
	return &resourcev1.ResourceClaim{Status: resourcev1.ResourceClaimStatus{Allocation: &resourcev1.AllocationResult{Devices: held}}}
}
