package faults

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

func TestRollingRestart(t *testing.T) {
	t.Parallel()
	r := newRig(t, &testenv.Environment{})
	load := r.StartLoad(true)
	for range 2 {
		for _, old := range r.replicas() {
			r.add()
			r.terminate(old)
		}
	}
	load.End(0)
}

func TestCertificateRotation(t *testing.T) {
	t.Parallel()
	r := newRig(t, &testenv.Environment{}, "--certificate-lifetime=24s")
	load := r.StartLoad(true)
	// The second rotation is the first that takes an authority out of the bundles.
	served := []sets.Set[float64]{{}, {}}
	kit.Eventually(t, func() error {
		time.Sleep(time.Second)
		for i, replica := range r.replicas() {
			served[i].Insert(r.Value(replica.ports, "claimcheck_certificate_expiration_timestamp_seconds"))
		}
		if len(served[0]) < 3 || len(served[1]) < 3 {
			return fmt.Errorf("the replicas have served only %v", served)
		}
		return nil
	})
	load.End(0)
}

func TestOneReplicaIsKilled(t *testing.T) {
	t.Parallel()
	r := newRig(t, &testenv.Environment{})
	load := r.StartLoad(true)
	for i := range 2 {
		r.kill(r.replicas()[0])
		r.WaitForOwner(r.Volume(fmt.Sprint("new@-", i), "", "shop@/future"), "solar@")
		load.Await()
		r.add()
	}
	load.End(2 * kit.LoadWorkers)
}

func TestBothAreDown(t *testing.T) {
	t.Parallel()
	r := newRig(t, &testenv.Environment{ControllerManager: true})
	r.Create(&storagev1.StorageClass{ObjectMeta: r.Meta("disk@", ""), Provisioner: kit.Provisioner, AllowVolumeExpansion: new(true)})
	volume := r.Volume("bound@", kit.Of("solar@"), "")
	bound, leaving := r.Claim("shop@/bound", "storageClassName: disk@, volumeName: bound@"), r.Claim("shop@/leaving", "storageClassName: disk@, volumeName: ours@")
	leaving.Finalizers = []string{"example.com/hold"}
	devices := r.DeviceClaim("shop@/gpu", "ours@")
	r.Create(bound, leaving, devices)
	r.WaitForBound(bound, "bound@")
	load := r.StartLoad(true)
	r.killAll()

	for _, object := range []client.Object{r.Claim("shop@/new", "storageClassName: disk@"), r.DeviceClaim("shop@/new", "ours@")} {
		kit.Contains(t, fmt.Sprint(r.Client.Create(t.Context(), object)), "failed calling webhook")
	}
	// A ClaimPolicy may cap the size.
	kit.Contains(t, fmt.Sprint(r.Patch(bound, `{"spec":{"resources":{"requests":{"storage":"2Gi"}}}}`)), "failed calling webhook")
	outside := r.Claim("free@/data", "storageClassName: disk@")
	r.Volume("free@", "", "")
	r.Create(outside, r.DeviceClaim("free@/gpu", "theirs@"))
	r.WaitForBound(outside, "free@")
	r.Tenant("plain@", "owners: []")
	kit.Must(t, errors.Join(
		r.Patch(r.Namespace("other@", ""), `{"metadata":{"labels":{"a":"b"}}}`),
		r.Patch(&corev1.Namespace{ObjectMeta: r.Meta("shop@", "")}, `{"metadata":{"annotations":{"a":"b"}}}`),
		// What attaching writes, and the end of a resize.
		r.Patch(volume, `{"metadata":{"finalizers":["kubernetes.io/pv-protection","external-attacher/disks"]},"spec":{"capacity":{"storage":"2Gi"}}}`),
		r.Client.Status().Patch(t.Context(), bound, client.RawPatch(types.MergePatchType, []byte(`{"status":{"capacity":{"storage":"2Gi"}}}`))),
		r.Patch(devices, `{"metadata":{"finalizers":["resource.kubernetes.io/delete-protection"]}}`),
		r.Client.Delete(t.Context(), leaving),
		r.Patch(leaving, `{"metadata":{"finalizers":null}}`),
	))

	r.add()
	load.End(math.MaxInt)
}
