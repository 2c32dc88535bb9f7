package faults

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	binder "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

func (r *rig) killAll() {
	for _, replica := range r.replicas() {
		r.kill(replica)
	}
}

func TestAnOutageGivesNoVolumeAway(t *testing.T) {
	t.Parallel()
	r := newRig(t, &testenv.Environment{ControllerManager: true})
	r.Tenant("wind@", "rules: [{enforce: {action: allow, storage: {volumes: [{selector: {matchLabels: {pool: imports}}}]}}}]", "turbines@")
	r.Disks(kit.NoProvisioner, storagev1.VolumeBindingImmediate)
	thieves := []*corev1.PersistentVolumeClaim{r.Claim("shop@/first", "storageClassName: disk@"), r.Claim("shop@/second", "storageClassName: disk@")}
	r.Create(thieves[0], thieves[1])
	time.Sleep(time.Second) // Creation times have no finer unit.
	r.killAll()

	provisioned := func(name string) *corev1.PersistentVolume {
		volume := r.NewVolume(name, "", "turbines@/gone")
		volume.Annotations, volume.Spec.ClaimRef.UID = map[string]string{binder.AnnDynamicallyProvisioned: kit.Provisioner}, "of-a-deleted-claim"
		r.Create(volume)
		return volume
	}
	retained, cleared := provisioned("retained@"), provisioned("cleared@")
	kit.Must(t, r.Patch(cleared, `{"spec":{"claimRef":null}}`))
	chosen := []*corev1.PersistentVolume{cleared, r.Volume("pool@", "pool=imports", "")}
	for _, volume := range chosen {
		kit.Eventually(t, func() error {
			r.Reload(volume)
			if volume.Status.Phase != corev1.VolumeBound {
				return errors.New("the binder has not chosen the volume yet")
			}
			return nil
		})
	}

	r.add()
	r.WaitForOwner(retained, "wind@")
	for _, volume := range chosen {
		r.WaitForHold(volume)
		if owner, labelled := volume.Labels[tenant.Label]; labelled {
			t.Errorf("%s was given to %q", volume.Name, owner)
		}
	}
	for _, thief := range thieves {
		r.Reload(thief)
		if thief.Spec.VolumeName != "" {
			t.Errorf("%s got %s", thief.Name, thief.Spec.VolumeName)
		}
	}

	// The replica that placed the holds dies, and what they were for goes before the next one starts.
	r.killAll()
	kit.Must(t, errors.Join(r.Client.Delete(t.Context(), thieves[0]), r.Client.Delete(t.Context(), thieves[1])))
	r.add()
	r.WaitForFree(cleared)
	r.ready()
	rightful := r.Claim("turbines@/data", "storageClassName: disk@")
	r.Create(rightful)
	r.WaitForBound(rightful, "pool@")
}

// kube-apiserver shows a webhook's URL to whoever makes a request that it could not be asked about.
func TestAPathThatAnOutageHasShownStopsWorking(t *testing.T) {
	t.Parallel()
	r := newRig(t, &testenv.Environment{})
	r.killAll()
	failure := fmt.Sprint(r.Client.Create(t.Context(), r.DeviceClaim("shop@/gpu", "ours@")))
	shown := regexp.MustCompile(`/validate/resourceclaims/[\w-]+`).FindString(failure)
	if shown == "" {
		t.Fatalf("no path in: %s", failure)
	}

	replica := r.add()
	r.ready()
	load := r.StartLoad(false)
	direct, err := r.Direct(t.Context())
	kit.Must(t, err)
	kit.Eventually(t, func() error {
		status, reply, err := r.Send(direct, http.MethodPost, fmt.Sprintf("https://127.0.0.1:%d%s", replica.ports.Webhook, shown), strings.NewReader("{}"))
		if status != http.StatusUnauthorized {
			return errors.Join(err, fmt.Errorf("got %d %s", status, reply))
		}
		return nil
	})
	load.End(0)
}

func TestTheSecretIsDeleted(t *testing.T) {
	t.Parallel()
	r := newRig(t, &testenv.Environment{})
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: testenv.Namespace, Name: "claimcheck"}}
	load := r.StartLoad(true)
	kit.Must(t, r.Client.Delete(t.Context(), secret))
	kit.Eventually(t, func() error { return r.Client.Get(t.Context(), client.ObjectKeyFromObject(secret), secret) })
	r.add()
	load.End(0)

	r.killAll()
	r.Admin().Run("kubectl", "delete", "-n", testenv.Namespace, "rolebinding/claimcheck-server", "secret/claimcheck")
	ports, err := testenv.FreePorts()
	kit.Must(t, err)
	process, err := r.StartReplica(t.Context(), ports)
	kit.Must(t, err)
	kit.Eventually(t, func() error {
		output, _ := r.Admin().Try("kubectl", "get", "--raw=/readyz/trust", "--insecure-skip-tls-verify", fmt.Sprintf("--server=https://127.0.0.1:%d", ports.API))
		return kit.Find(output, "Secret claimcheck-system/claimcheck")
	})
	kit.Must(t, r.Install(t.Context()))
	kit.Must(t, r.WaitReplica(t.Context(), process, ports))
}

func TestAdmissionNeedsNoneOfWhatOnlyReviewsRead(t *testing.T) {
	t.Parallel()
	r := newRig(t, &testenv.Environment{})
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "claimcheck-server"}}
	r.Reload(role)
	for i := range role.Rules {
		role.Rules[i].Resources = slices.DeleteFunc(role.Rules[i].Resources, func(name string) bool { return name == "resourcequotas" || name == "resourceslices" })
	}
	kit.Must(t, r.Client.Update(t.Context(), role))
	r.killAll()
	r.add()
	r.Tenant("wind@", "storageClasses: {allowed: [disk@]}", "turbines@")

	claim := r.Claim("turbines@/data", "storageClassName: disk@")
	kit.Eventually(t, func() error {
		_, _, err := r.As("alice").Review(claim)
		return kit.Find(fmt.Sprint(err), "cannot tell: reading the ResourceQuotas")
	})
	r.Refused(r.Client.Create(t.Context(), r.Claim("turbines@/other", "storageClassName: other")), reviewv1.ReasonStorageClassForbidden)
	r.Create(claim)
}
