package outlook

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	binder "k8s.io/component-helpers/storage/volume"

	"github.com/claimcheck/claimcheck/pkg/engine"
	"github.com/claimcheck/claimcheck/test/kit"
)

// world is one namespace with classes, volumes and devices of its own, so that many run at once.
type world struct {
	*kit.Scene
	*rand.Rand
	// owner labels the namespace and its own volumes. It is empty for a namespace outside all Tenants.
	owner   string
	volumes []string
	origin  *corev1.PersistentVolumeClaim
}

func oneOf[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

func gibibytes(n int) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(fmt.Sprint(n, "Gi"))}
}

func newWorld(s *kit.Scene, seed uint64) *world {
	w := &world{Scene: s, Rand: rand.New(rand.NewPCG(seed, 0))}
	s.Tenant("wind@", "{}")
	if seed%4 > 0 {
		s.Tenant("solar@", "{}")
		w.owner = kit.Of("solar@")
	}
	s.Namespace("shop@", w.owner)
	w.addVolumes()
	w.addDataSources()
	w.addDevices()
	return w
}

func (w *world) addVolumes() {
	for _, class := range [][2]string{{"disk@", kit.Provisioner}, {"local@", kit.NoProvisioner}} {
		mode := oneOf(w, storagev1.VolumeBindingImmediate, storagev1.VolumeBindingWaitForFirstConsumer)
		w.Create(&storagev1.StorageClass{ObjectMeta: w.Meta(class[0], ""), Provisioner: class[1], VolumeBindingMode: &mode})
	}
	var created []*corev1.PersistentVolume
	// No two have the same size, since Kubernetes would then take either.
	for i, size := range w.Perm(8) {
		volume := w.NewVolume(fmt.Sprintf("pv%d@", i), oneOf(w, w.owner, w.owner, w.owner, w.owner, "", kit.Of("wind@"), kit.Of("wind@")), "")
		volume.Spec.StorageClassName, volume.Spec.Capacity = w.Text(oneOf(w, "disk@", "local@", "local@")), gibibytes(1+size)
		volume.Labels["zone"] = oneOf(w, "a", "b")
		switch w.IntN(12) {
		case 0, 1:
			volume.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce, corev1.ReadOnlyMany}
		case 2:
			volume.Spec.VolumeMode = new(corev1.PersistentVolumeBlock)
		case 3, 4:
			volume.Labels = w.Meta("", w.owner).Labels
			volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: w.Text("shop@"), Name: fmt.Sprint("claim-", w.IntN(claimsPerWorld))}
		case 5:
			volume.Labels = w.Meta("", w.owner).Labels
			volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: w.Text("shop@"), Name: "gone", UID: "gone"}
		}
		w.Create(volume)
		created, w.volumes = append(created, volume), append(w.volumes, volume.Name)
	}
	for _, volume := range created {
		kit.Eventually(w.T, func() error {
			w.Reload(volume)
			return kit.Find("Available Released", cmp.Or(string(volume.Status.Phase), "Pending"))
		})
	}
}

func (w *world) addDataSources() {
	w.Volume("origin@", w.owner, "shop@/origin")
	w.volumes = append(w.volumes, w.Text("origin@"))
	w.origin = w.Claim("shop@/origin", "storageClassName: disk@, volumeName: origin@")
	w.Create(w.origin)
	w.WaitForBound(w.origin, "origin@")
	for _, snapshot := range [][2]string{{"ready", "{readyToUse: true, restoreSize: 1Gi}"}, {"large", "{readyToUse: true, restoreSize: 1Ti}"}, {"young", "{}"}} {
		w.Snapshot("shop@", snapshot[0], snapshot[1])
	}
}

// addDevices gives each of two nodes devices of its own model.
func (w *world) addDevices() {
	w.DriverClass("gpu@")
	w.DriverClass("unoffered@")
	for _, model := range []string{"a", "b"} {
		w.GPUNode(model+"@", model, 2+w.IntN(3))
	}
}

func (w *world) claim(name string) engine.Object {
	if w.IntN(3) == 0 {
		return w.deviceClaim(name)
	}
	claim := w.Claim("shop@/"+name, "")
	spec := &claim.Spec
	spec.StorageClassName = new(w.Text(oneOf(w, "disk@", "disk@", "disk@", "local@", "local@", "local@", "local@", "absent@", "")))
	spec.Resources.Requests = gibibytes(1 + w.IntN(6))
	switch w.IntN(12) {
	case 0, 1, 2, 3:
		spec.VolumeName = oneOf(w, append(w.volumes, "absent")...)
	case 4:
		spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"zone": oneOf(w, "a", "c")}}
	case 5:
		spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany}
	case 6:
		spec.DataSourceRef = &corev1.TypedObjectReference{Kind: "PersistentVolumeClaim", Name: "origin"}
	case 7, 8:
		// No existing volume is this large, so the provisioner is asked.
		spec.StorageClassName, spec.Resources.Requests = new(w.Text("disk@")), gibibytes(50)
		spec.DataSourceRef = &corev1.TypedObjectReference{APIGroup: new("snapshot.storage.k8s.io"), Kind: "VolumeSnapshot", Name: oneOf(w, "ready", "large", "young", "absent")}
		if w.IntN(5) == 0 {
			spec.DataSourceRef.APIGroup = new("populator.example.com")
		}
	}
	if w.IntN(15) == 0 {
		claim.Annotations = map[string]string{binder.AnnBindCompleted: "yes"}
	}
	return claim
}

// deviceClaim can be met by one node at most, since the scheduler would take either.
func (w *world) deviceClaim(name string) *resourcev1.ResourceClaim {
	claim := w.DeviceClaim("shop@/"+name, oneOf(w, "gpu@", "gpu@", "gpu@", "gpu@", "gpu@", "gpu@", "gpu@", "unoffered@", "absent@"))
	request := &claim.Spec.Devices.Requests[0]
	exactly := request.Exactly
	ofModel := func(model string) []resourcev1.DeviceSelector {
		return kit.Selecting(w.Text("device.attributes['gpu@.example.com'].model == '" + model + "'"))
	}
	exactly.Count, exactly.Selectors = 1+w.Int64N(3), ofModel(oneOf(w, "a", "a", "a", "b", "b", "c"))
	switch w.IntN(12) {
	case 0:
		exactly.Count, exactly.Selectors = 5, nil
	case 1:
		exactly.Count, exactly.AllocationMode = 0, resourcev1.DeviceAllocationModeAll
	case 2:
		exactly.Selectors = kit.Selecting(w.Text("device.attributes['gpu@.example.com'].memory > 1"))
	case 4:
		// No device is of this model, so that the claim takes none, whatever the cluster makes of its capacity.
		exactly.Selectors = ofModel("c")
		exactly.Capacity = &resourcev1.CapacityRequirements{Requests: map[resourcev1.QualifiedName]resource.Quantity{"memory": resource.MustParse("1Gi")}}
	case 3:
		request.Exactly, request.FirstAvailable = nil, []resourcev1.DeviceSubRequest{
			{Name: "best", DeviceClassName: exactly.DeviceClassName, Count: 3, Selectors: exactly.Selectors},
			{Name: "least", DeviceClassName: w.Text(oneOf(w, "gpu@", "gpu@", "absent@")), Count: 1, Selectors: exactly.Selectors},
		}
	}
	return claim
}
