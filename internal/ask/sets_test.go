package ask

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/internal/claims"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
	"github.com/claimcheck/claimcheck/test/random"
)

func withSupply(world *random.World) Cluster {
	slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: "node"}, Spec: resourcev1.ResourceSliceSpec{
		Driver: "example.com", NodeName: new("node"), Pool: resourcev1.ResourcePool{Name: "node", ResourceSliceCount: 1},
	}}
	for i := range 6 {
		slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{Name: fmt.Sprint("gpu-", i)})
	}
	objects := append(world.Objects(), slice)
	for _, namespace := range world.Namespaces {
		objects = append(objects, world.Quotas(namespace.Name)[0])
	}
	return Offline(objects, engine.DefaultOptions())
}

func TestAnswersDoNotDependOnHowADeployIsSplit(t *testing.T) {
	reached := map[string]bool{}
	for seed := range uint64(40) {
		world := random.NewWorld(seed)
		cluster := withSupply(world)
		var objects []engine.Object
		for range 30 {
			objects = append(objects, world.VolumeClaim(), world.DeviceObject())
		}
		answer := func(setSize int) (verdicts []reviewv1.Verdict, quotas []QuotaUse) {
			var questions []*Pending
			for _, object := range objects {
				questions = append(questions, &Pending{Question: claims.Question{Object: object, Extent: reviewv1.Extent{Outlook: true, Complete: true}}})
			}
			quotas = Deploy{Reviewer: cluster, setSize: setSize}.Ask(t.Context(), questions)
			for _, q := range questions {
				if q.Err != nil {
					t.Fatalf("seed %d: %v", seed, q.Err)
				}
				verdicts, reached[string(q.Answer.Reason)] = append(verdicts, q.Answer.Verdict), true
				if q.Answer.Outlook != nil {
					reached[string(q.Answer.Outlook.Reason)] = true
				}
			}
			return verdicts, quotas
		}
		whole, wholeQuotas := answer(1000)
		for _, setSize := range []int{1, 3} {
			split, splitQuotas := answer(setSize)
			if diff := cmp.Diff(whole, split) + cmp.Diff(wholeQuotas, splitQuotas); diff != "" {
				t.Fatalf("seed %d, in sets of %d (-whole +split):\n%s", seed, setSize, diff)
			}
		}
	}
	for _, reason := range []string{"QuotaExceeded", "VolumeInUse", "DevicesInUse"} {
		if !reached[reason] {
			t.Errorf("no claim reached %s", reason)
		}
	}
}

func TestNamespacesShareVolumesAndAMalformedQuestionFailsAlone(t *testing.T) {
	cluster := Offline([]engine.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "b"}},
		&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pv"}},
	}, engine.DefaultOptions())
	naming := func(namespace string) *Pending {
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "pv"}}
		return &Pending{Question: claims.Question{Object: claim, Extent: reviewv1.Extent{Outlook: true}}}
	}
	malformed := naming("a")
	malformed.Count = -1
	questions := []*Pending{malformed, naming("a"), naming("b")}
	Deploy{Reviewer: cluster}.Ask(t.Context(), questions)
	if malformed.Err == nil || slices.ContainsFunc(questions[1:], func(q *Pending) bool { return q.Err != nil }) {
		t.Fatalf("got %+v", questions)
	}
	if first, second := questions[1].Answer.Outlook, questions[2].Answer.Outlook; !first.Is(reviewv1.Ready) || second.Reason != reviewv1.OutlookVolumeInUse {
		t.Errorf("got %+v and %+v", first, second)
	}
}

func storageQuestion(name, size string) *Pending {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: name}}
	claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)}
	return &Pending{Question: claims.Question{Object: claim}}
}

func TestFreedQuotaIsSpentOnceHoweverADeployIsSplit(t *testing.T) {
	full := corev1.ResourceList{corev1.ResourceRequestsStorage: resource.MustParse("10Gi")}
	cluster := Offline([]engine.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "a"}},
		&corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "q"}, Spec: corev1.ResourceQuotaSpec{Hard: full}, Status: corev1.ResourceQuotaStatus{Used: full}},
	}, engine.DefaultOptions())
	for _, setSize := range []int{1, 2, 3} {
		old, next, extra := storageQuestion("old", "10Gi"), storageQuestion("next", "10Gi"), storageQuestion("extra", "10Gi")
		old.Freed = true
		Deploy{Reviewer: cluster, setSize: setSize}.Ask(t.Context(), []*Pending{old, next, extra})
		if !next.Answer.Allowed || extra.Answer.Reason != reviewv1.ReasonQuotaExceeded {
			t.Errorf("in sets of %d: got %+v and %+v", setSize, next.Answer.Decision, extra.Answer.Decision)
		}
	}
}

func TestAFreedClaimIsNotJudged(t *testing.T) {
	orphaned := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{tenant.Label: "gone"}}}
	freed, made := storageQuestion("old", "1Gi"), storageQuestion("next", "1Gi")
	freed.Freed, freed.PolicyOnly = true, true
	Deploy{Reviewer: Offline([]engine.Object{orphaned}, engine.DefaultOptions())}.Ask(t.Context(), []*Pending{freed, made})
	if !freed.Answer.Allowed || made.Answer.Reason != reviewv1.ReasonTenantUnresolved {
		t.Errorf("got %+v and %+v", freed.Answer.Decision, made.Answer.Decision)
	}
}
