package kit

import (
	"fmt"

	resourcev1 "k8s.io/api/resource/v1"
)

// snapshotCRD has what an outlook reads of a VolumeSnapshot.
const snapshotCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: volumesnapshots.snapshot.storage.k8s.io
  annotations: {api-approved.kubernetes.io: "unapproved, for a test"}
spec:
  group: snapshot.storage.k8s.io
  names: {kind: VolumeSnapshot, plural: volumesnapshots}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

// ServeSnapshots installs the CRD of VolumeSnapshots.
func (s *Scene) ServeSnapshots() {
	s.T.Helper()
	s.Apply(snapshotCRD)
}

// Snapshot applies a VolumeSnapshot with the status, once they are served.
func (s *Scene) Snapshot(namespace, name, status string) {
	s.T.Helper()
	Eventually(s.T, func() error {
		return s.Environment.Apply(s.T.Context(), s.Text(fmt.Sprintf(
			"{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot, metadata: {namespace: %s, name: %s}, status: %s}", namespace, name, status)))
	})
}

// Selecting returns the selectors of a class or request with that one expression.
func Selecting(expression string) []resourcev1.DeviceSelector {
	return []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: expression}}}
}

// DriverClass creates a DeviceClass for the devices of the driver that has its name, as "gpu@" has for a GPUNode.
func (s *Scene) DriverClass(name string) {
	s.T.Helper()
	s.Create(&resourcev1.DeviceClass{ObjectMeta: s.Meta(name, ""), Spec: resourcev1.DeviceClassSpec{Selectors: Selecting(s.Text("device.driver == '" + name + ".example.com'"))}})
}

// GPUNode creates a Node with devices of the driver "gpu@.example.com".
func (s *Scene) GPUNode(node, model string, devices int) {
	s.T.Helper()
	s.Node(node)
	slice := &resourcev1.ResourceSlice{ObjectMeta: s.Meta(node, ""), Spec: resourcev1.ResourceSliceSpec{
		Driver: s.Text("gpu@.example.com"), NodeName: new(s.Text(node)), Pool: resourcev1.ResourcePool{Name: s.Text(node), ResourceSliceCount: 1},
	}}
	for i := range devices {
		slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{
			Name: fmt.Sprint("gpu-", i), Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{"model": {StringValue: &model}},
		})
	}
	s.Create(slice)
}
