package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/claimcheck/claimcheck/internal/claims"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/test/kit"
)

func TestASetTellsATenantsUserNothingOfOthers(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", "deviceClasses: {allowed: [ours]}", "shop@")
	s.Volume("theirs@", kit.Of("wind@")+",secret=label", "turbines/hidden")
	s.Volume("own@", kit.Of("solar@"), "platform/hidden")
	s.WaitForAvailable(s.Volume("pool@", "", ""))
	user := userWith(s, "edit")
	ask := func(status int, spec string) string {
		return user.With(review(s, "ClaimSetReview", spec)).Expect(status, "kubectl", "create", "-f", "-", "-o", "yaml")
	}

	answer := ask(0, `{outlook: true, consumed: {}, items: [{storage: {claim: {spec: {volumeName: theirs@}}}}, {storage: {claim: {spec: {volumeName: own@}}}},
  {storage: {claim: {spec: {storageClassName: disk@}}}}]}`)
	kit.Contains(t, answer, "Warning: would be denied (CrossTenantVolume)", "Warning: would stay Pending (VolumeReserved)", "it binds to an existing volume")
	kit.Lacks(t, answer, "wind", "secret", "turbines", "hidden", "detail", s.Text("pool@"))

	// Policy does not judge a claim that is being deleted, and anyone can make one up.
	s.Volume("private@", "", "platform/hidden")
	const deleted = "{metadata: {deletionTimestamp: '2020-01-01T00:00:00Z'}, spec: {volumeName: private@}}"
	answer = ask(0, "{outlook: true, items: [{storage: {operation: UPDATE, claim: "+deleted+", oldClaim: "+deleted+"}}]}")
	kit.Contains(t, answer, "ClaimMissing")
	kit.Lacks(t, answer, "VolumeReserved")

	// Nor does it judge the update of a device claim.
	s.DeviceClass("theirs@", "")
	const theirs = "{spec: {devices: {requests: [{name: a, exactly: {deviceClassName: theirs@}}]}}}"
	kit.Contains(t, ask(0, "{outlook: true, items: [{device: {claim: "+theirs+", oldClaim: "+theirs+"}}]}"), "reason: Withheld")

	for _, inspecting := range []string{
		"{assume: {namespaceLabels: {}}, items: [{storage: {claim: {}}}]}",
		"{assume: {resourceQuotas: [{metadata: {name: q}}], volumes: [{metadata: {name: v}}]}, items: [{storage: {claim: {}}}]}",
		"{items: [{storage: {claim: {}}}, {device: {classNames: [a], user: bob}}]}",
	} {
		kit.Contains(t, ask(1, inspecting), `need the verb "inspect"`)
	}
	kit.Contains(t, ask(1, "{items: [{storage: {claim: {}}}, {}]}"), "spec.items[1]", "exactly one of storage and device")
	kit.Contains(t, ask(1, "{items: ["+strings.Repeat("{storage: {claim: {}}},", reviewv1.MaxSetItems+1)+"]}"), "at most 2000 items")
}

func TestMoreClassNamesThanAClaimCanHoldAreJudgedByPolicy(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", "{}", "shop@")
	kit.Eventually(t, func() error {
		asked := review(s, "DeviceClassReview", "{classNames: ["+strings.Repeat("gpu,", 100)+"]}")
		return kit.Find(s.Admin().With(asked).Run("kubectl", "create", "-f", "-", "-o", "jsonpath=[{.status.allowed}]"), "[true]")
	})
}

func TestASetHoldsAThousandClaimsAsHelmWritesThem(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", "{}", "shop@")
	s.Apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: shop@}, spec: {hard: {persistentvolumeclaims: "999"}}}`)
	claim := s.Claim("shop@/data", "storageClassName: disk@, volumeMode: Filesystem")
	claim.Labels = map[string]string{}
	for _, key := range []string{"name", "instance", "version", "component", "part-of", "managed-by"} {
		claim.Labels["app.kubernetes.io/"+key] = "a-typical-release-name"
	}
	claim.Annotations = claim.Labels
	questions := make([]claims.Question, 1000)
	for i := range questions {
		questions[i].Object = claim
	}
	caller := s.As("alice")
	kit.Eventually(t, func() error {
		answers, _ := caller.ReviewSet(reviewv1.Extent{Complete: true}, questions...)
		return kit.Find("["+string(answers[998].Reason)+"]"+string(answers[999].Reason), "[]QuotaExceeded")
	})
}

// A set that names a good part of all volumes has them listed, in place of read one by one.
func TestASetOfManyVolumesAgreesWithSingleReviews(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", `rules: [{enforce: {action: allow, conditions: [{expression: "volume.kind == 'PersistentVolume'"}], storage: {volumes: [{selector: {matchLabels: {pool: pool@}}}]}}}]`, "shop@")
	want := []reviewv1.Reason{kit.Allowed, reviewv1.ReasonCrossTenantVolume, kit.Allowed, reviewv1.ReasonVolumeNotGranted}
	for i, labels := range []string{kit.Of("solar@"), kit.Of("wind@"), "pool=pool@", ""} {
		s.Volume(fmt.Sprint("pv-", i, "@"), labels, "elsewhere/other")
	}
	questions := make([]claims.Question, 500)
	for i := range questions {
		questions[i].Object = s.Claim(fmt.Sprint("shop@/data-", i), fmt.Sprint("volumeName: pv-", i, "@"))
		if i >= len(want) {
			want = append(want, reviewv1.ReasonVolumeNotFound)
		}
	}
	alice := s.As("alice")
	alice.Await(questions[2].Object, kit.Allowed)
	answers, _ := alice.ReviewSet(reviewv1.Extent{PolicyOnly: true}, questions...)
	for i := range answers {
		if answers[i].Reason != want[i] {
			t.Errorf("claim %d: got %q, want %q", i, answers[i].Reason, want[i])
		}
	}
}

func TestAPartialClaimIsJudgedOnlyForWhatItHas(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", "{}", "shop@")
	s.Apply(`{apiVersion: v1, kind: LimitRange, metadata: {name: l, namespace: shop@}, spec: {limits: [{type: PersistentVolumeClaim, min: {storage: 1Gi}}]}}`)
	const small = "claim: {spec: {resources: {requests: {storage: 1Mi}}}}"
	for spec, want := range map[string]string{
		"claim: {}":                 "[]",
		"claim: {}, complete: true": "[Invalid]",
		"claim: {spec: {accessModes: [ReadWriteOne]}}": "[Invalid]",
		small:                        "[LimitRangeViolated]",
		small + ", policyOnly: true": "[]",
		"operation: UPDATE, claim: {}, oldClaim: {spec: {storageClassName: a, accessModes: [ReadWriteOnce], volumeMode: Block}}": "[]",
	} {
		kit.Eventually(t, func() error {
			return kit.Find(s.Admin().With(review(s, "StorageAccessReview", "{"+spec+"}")).Run("kubectl", "create", "-f", "-", "-o", "jsonpath=[{.status.reason}]"), want)
		})
	}
}
