package memory

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/internal/state"
)

func (o *Objects) devices() *state.Devices {
	var claims []*resourcev1.ResourceClaim
	for _, inScope := range o.claims {
		for _, object := range inScope {
			if claim, ok := object.(*resourcev1.ResourceClaim); ok {
				claims = append(claims, claim)
			}
		}
	}
	nodes := o.nodes
	if len(nodes) == 0 {
		// Nodes are large, and seldom dumped. The slices name those that matter.
		for _, slice := range o.slices {
			if name := slice.Spec.NodeName; name != nil {
				put(&nodes, *name, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: *name}})
			}
		}
	}
	return state.NewDevices(slices.Collect(maps.Values(o.slices)), slices.Collect(maps.Values(nodes)), claims)
}
