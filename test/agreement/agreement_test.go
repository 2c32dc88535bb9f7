// Package agreement holds reviews to what admission really does, on random worlds.
package agreement

import (
	"errors"
	"flag"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
	"github.com/claimcheck/claimcheck/test/random"
)

var (
	cases = flag.Int("cases", 3000, "how many requests to compare")
	seed  = flag.Uint64("seed", 1, "the seed of the first world")

	// Neither labeller nor binder runs, so that a world stays as it was made.
	env = &testenv.Environment{ServerArgs: []string{"--labeller=false"}}
)

const casesPerWorld = 50

func TestMain(m *testing.M) { kit.Main(m, env) }

func TestReviewAndAdmissionAgree(t *testing.T) {
	s := kit.NewScene(t, env)
	letBrokenTenantsIn(s)
	reached, clusterDefault := map[reviewv1.Reason]int{}, ""
	worlds := (*cases + casesPerWorld - 1) / casesPerWorld
	for i := range worlds {
		if i == worlds/2 {
			clusterDefault = addDefaultClass(s)
		}
		t.Run(fmt.Sprint("seed ", *seed+uint64(i)), func(t *testing.T) {
			s, world := s.For(t), random.NewWorld(*seed+uint64(i))
			create(s, world)
			var callers []*kit.Caller
			for _, user := range random.Users {
				caller := s.As(user.Username, user.Groups...)
				caller.DryRun, caller.ClusterDefault = []string{"All"}, clusterDefault
				callers = append(callers, caller)
			}
			for n := range casesPerWorld {
				reached[compare(world, callers[world.User()], n).Reason]++
			}
		})
	}
	t.Log(reached)
	for _, reason := range []reviewv1.Reason{
		kit.Allowed, reviewv1.ReasonCrossTenantVolume, reviewv1.ReasonVolumeNotGranted, reviewv1.ReasonVolumeDeniedByRule,
		reviewv1.ReasonVolumeNotFound, reviewv1.ReasonVolumeDeleting, reviewv1.ReasonStorageClassRequired, reviewv1.ReasonStorageClassForbidden,
		reviewv1.ReasonDeviceClassDeniedByRule, reviewv1.ReasonDeviceClassNotAllowed, reviewv1.ReasonDeviceClassForbidden,
		reviewv1.ReasonDeviceClassNotFound, reviewv1.ReasonConditionError, reviewv1.ReasonInvalidPolicy, reviewv1.ReasonTenantUnresolved,
		reviewv1.ReasonStorageClassDeniedByRule, reviewv1.ReasonStorageClassNotAllowed, reviewv1.ReasonStorageClassNotFound,
		reviewv1.ReasonAttributesClassDeniedByRule, reviewv1.ReasonAttributesClassNotAllowed,
	} {
		if reached[reason] == 0 && *cases >= 2000 {
			t.Errorf("no case reached the reason %q", reason)
		}
	}
}

func compare(world *random.World, caller *kit.Caller, n int) kit.Outcome {
	switch n % 5 {
	case 0, 1:
		return caller.Create(world.VolumeClaim())
	case 2, 3:
		return caller.Create(world.DeviceObject())
	}
	stored := world.VolumeClaim()
	stored.Name, stored.Spec.VolumeName = fmt.Sprint("data-", n), ""
	storing := *caller
	storing.DryRun = nil
	if outcome := storing.Create(stored); !outcome.Allowed {
		return outcome
	}
	_, annotated := stored.Annotations[corev1.BetaStorageClassAnnotation]
	if class := world.VolumeClaim().Spec.StorageClassName; stored.Spec.StorageClassName == nil && !annotated && class != nil {
		return caller.Update(stored, func(claim *corev1.PersistentVolumeClaim) { claim.Spec.StorageClassName = class })
	}
	return caller.Bind(stored, world.VolumeName())
}

func create(s *kit.Scene, world *random.World) {
	for _, object := range world.Objects() {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		kit.Must(s.T, err)
		stored := &unstructured.Unstructured{Object: fields}
		s.Create(stored)
		if object.GetDeletionTimestamp() != nil {
			kit.Must(s.T, s.Client.Delete(s.T.Context(), stored))
		}
	}
	for _, policy := range world.Policies {
		s.WaitForPolicy(policy.Name)
	}
}

func letBrokenTenantsIn(s *kit.Scene) {
	s.Admin().Run("kubectl", "patch", "validatingwebhookconfiguration", "claimcheck", "-p",
		`{"webhooks":[{"name":"tenants.validate.claimcheck.dev","$patch":"delete"},{"name":"claimpolicies.validate.claimcheck.dev","$patch":"delete"}]}`)
	kit.Eventually(s.T, func() error { return s.Environment.Apply(s.T.Context(), s.TenantManifest("broken", "rules: 7")) })
}

// addDefaultClass returns once both kube-apiserver and claimcheck fill the class in.
func addDefaultClass(s *kit.Scene) string {
	class := &storagev1.StorageClass{ObjectMeta: s.Meta("fast-default", ""), Provisioner: kit.Provisioner}
	class.Annotations = map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
	s.Create(class)
	s.Tenant("probe", "storageClasses: {}", "probe")
	s.As("alice").Await(s.Claim("probe/data", ""), reviewv1.ReasonStorageClassForbidden)
	kit.Eventually(s.T, func() error {
		if err := s.Client.Create(s.T.Context(), s.Claim("probe/data", ""), client.DryRunAll); !strings.Contains(fmt.Sprint(err), class.Name) {
			return errors.Join(errors.New("no default class yet"), err)
		}
		return nil
	})
	return class.Name
}
