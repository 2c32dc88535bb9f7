package state

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"
)

// Devices is what the scheduler allocates from.
type Devices struct {
	Slices []*resourcev1.ResourceSlice
	// Nodes are in the order of their names.
	Nodes []*corev1.Node
	// Schedulable are those of them that are not cordoned.
	Schedulable []*corev1.Node
	InUse       DevicesInUse
}

// NewDevices takes the claims that have an allocation, and may take others too.
func NewDevices(resourceSlices []*resourcev1.ResourceSlice, nodes []*corev1.Node, claims []*resourcev1.ResourceClaim) *Devices {
	devices := &Devices{Slices: resourceSlices, InUse: NoDevicesInUse()}
	devices.Nodes = slices.SortedFunc(slices.Values(nodes), func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	devices.Schedulable = slices.DeleteFunc(slices.Clone(devices.Nodes), func(node *corev1.Node) bool { return node.Spec.Unschedulable })
	for _, claim := range claims {
		if allocation := claim.Status.Allocation; allocation != nil {
			devices.InUse.Add(Holdings(allocation))
		}
	}
	return devices
}

// DevicesInUse is the allocator's record of what claims hold. It does not say which claims.
type DevicesInUse struct{ structured.AllocatedState }

// NoDevicesInUse returns an empty record.
func NoDevicesInUse() DevicesInUse {
	return DevicesInUse{structured.AllocatedState{
		AllocatedDevices:         sets.New[structured.DeviceID](),
		AllocatedSharedDeviceIDs: sets.New[structured.SharedDeviceID](),
		AggregatedCapacity:       structured.NewConsumedCapacityCollection(),
	}}
}

// Clone returns a record that can be added to.
func (u DevicesInUse) Clone() DevicesInUse {
	return DevicesInUse{structured.AllocatedState{
		AllocatedDevices:         maps.Clone(u.AllocatedDevices),
		AllocatedSharedDeviceIDs: maps.Clone(u.AllocatedSharedDeviceIDs),
		AggregatedCapacity:       u.AggregatedCapacity.Clone(),
	}}
}

// Add records the Holdings of an allocation.
func (u DevicesInUse) Add(holdings []resourcev1.DeviceRequestAllocationResult) {
	for i := range holdings {
		held := &holdings[i]
		id := structured.MakeDeviceID(held.Driver, held.Pool, held.Device)
		if held.ShareID == nil {
			u.AllocatedDevices.Insert(id)
			continue
		}
		u.AllocatedSharedDeviceIDs.Insert(structured.MakeSharedDeviceID(id, held.ShareID))
		u.AggregatedCapacity.Insert(structured.NewDeviceConsumedCapacity(id, held.ConsumedCapacity))
	}
}

// Holdings returns the devices, and the shares of devices, that an allocation takes from others.
// Admin access takes none.
func Holdings(allocation *resourcev1.AllocationResult) (holdings []resourcev1.DeviceRequestAllocationResult) {
	for _, r := range allocation.Devices.Results {
		if !ptr.Deref(r.AdminAccess, false) {
			holdings = append(holdings, resourcev1.DeviceRequestAllocationResult{
				Driver: r.Driver, Pool: r.Pool, Device: r.Device, ShareID: r.ShareID, ConsumedCapacity: r.ConsumedCapacity,
			})
		}
	}
	return holdings
}
