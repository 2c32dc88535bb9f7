package faults

import (
	"fmt"
	"os"
	"testing"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/claimcheck/claimcheck/internal/claims"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

func TestUnderTheRaceDetector(t *testing.T) {
	binary := os.Getenv("CLAIMCHECK_RACE_BINARY")
	if binary == "" {
		t.Fatal("CLAIMCHECK_RACE_BINARY must name a server built with -race; `make test` provides one")
	}
	t.Parallel()
	r := newRig(t, &testenv.Environment{Binary: binary, ControllerManager: true}, "--certificate-lifetime=24s")
	load := r.StartLoad(true)
	r.Disks(kit.Provisioner, storagev1.VolumeBindingImmediate)
	r.Volume("open@", kit.Of("solar@"), "")
	for i := range 5 {
		// Each round changes every cache, compiles and renders rules, and holds and labels a volume.
		namespace := fmt.Sprint("turbines@-", i)
		r.Tenant("wind@", fmt.Sprintf(`rules: [{enforce: {conditions: [{expression: "request.name != '%d'"}], devices: {classes: [{exp: '^{{ .namespace.metadata.name }}'}]}}}]`, i), namespace)
		r.DeviceClass(fmt.Sprint("gpu@-", i), "")
		r.As("bob").Create(r.DeviceClaim(namespace+"/gpu", "any")).Is(kit.Allowed)
		r.GPUNode(fmt.Sprint("node@-", i), "a", 2)
		r.As("bob").ReviewSet(reviewv1.Extent{Outlook: true}, claims.Question{Object: r.DeviceClaim(namespace+"/gpu", fmt.Sprint("gpu@-", i)), Count: 3},
			claims.Question{Object: r.Claim(namespace+"/data", "storageClassName: disk@")})
		r.WaitForOwner(r.Provision(r.PlainClaim(namespace+"/data"), fmt.Sprint("new@-", i)), "wind@")
	}
	load.End(0)
	for _, replica := range r.replicas() {
		// A program that has found a race ends with status 66.
		r.terminate(replica)
		kit.Lacks(t, kit.Read(t, replica.Log), "DATA RACE")
	}
}
