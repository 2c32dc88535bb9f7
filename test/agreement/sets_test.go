package agreement

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/claimcheck/claimcheck/internal/claims"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
	"github.com/claimcheck/claimcheck/test/kit"
	"github.com/claimcheck/claimcheck/test/random"
)

// firstSetSeed keeps these worlds' names apart from the other test's.
const firstSetSeed = 1_000_000

func TestSetsAgreeWithTheSameRequestsInOrder(t *testing.T) {
	s := kit.NewScene(t, env)
	letBrokenTenantsIn(s)
	marker := newMarker(s)
	reached := map[reviewv1.Reason]int{}
	for i := range uint64(*cases / 100) {
		t.Run(fmt.Sprint("seed ", *seed+i), func(t *testing.T) {
			s, world := s.For(t), random.NewWorld(firstSetSeed+*seed+i)
			create(s, world)
			user := random.Users[world.User()]
			var sites []*site
			for _, namespace := range world.Namespaces {
				sites = append(sites, &site{s, world, s.As(user.Username, user.Groups...), namespace, nil})
				sites[len(sites)-1].setLimits()
			}
			marker.awaitQuotas(s)
			for _, site := range sites {
				site.fill()
			}
			marker.awaitQuotas(s)
			for _, site := range sites {
				site.compare(reached)
			}
		})
	}
	t.Log(reached)
	for _, reason := range []reviewv1.Reason{
		kit.Allowed, reviewv1.ReasonQuotaExceeded, reviewv1.ReasonLimitRangeViolated, reviewv1.ReasonNamespaceTerminating,
		reviewv1.ReasonResizeForbidden, reviewv1.ReasonInvalid, reviewv1.ReasonStorageClassForbidden, reviewv1.ReasonTenantUnresolved,
	} {
		if reached[reason] == 0 && *cases >= 2000 {
			t.Errorf("no case reached the reason %q", reason)
		}
	}
}

// site is one namespace of a world.
type site struct {
	*kit.Scene
	world     *random.World
	caller    *kit.Caller
	namespace *corev1.Namespace
	stored    []engine.Object
}

// startQuota plays the quota controller, once. From then on, kube-apiserver keeps count.
func startQuota(s *kit.Scene, quota *corev1.ResourceQuota) {
	quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: corev1.ResourceList{}}
	for name := range quota.Spec.Hard {
		quota.Status.Used[name] = resource.Quantity{}
	}
	kit.Must(s.T, s.Client.Status().Update(s.T.Context(), quota))
}

func (s *site) setLimits() {
	if s.world.IntN(2) == 0 {
		s.Create(s.world.LimitRange(s.namespace.Name))
	}
	for _, quota := range s.world.Quotas(s.namespace.Name) {
		s.Create(quota)
		startQuota(s.Scene, quota)
	}
}

func (s *site) newClaim(name string) engine.Object {
	var claim engine.Object = s.world.SizedClaim()
	if s.world.IntN(3) == 0 {
		claim = s.world.DeviceObject()
	}
	claim.SetNamespace(s.namespace.Name)
	claim.SetName(name)
	return claim
}

// fill stores some claims to update, and may then have the namespace deleted.
func (s *site) fill() {
	for i := range 4 {
		object := s.newClaim(fmt.Sprint("stored-", i))
		if s.send(object, false) != nil {
			continue
		}
		if claim, isStorage := object.(*corev1.PersistentVolumeClaim); isStorage && s.world.IntN(4) > 0 {
			claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("2Gi")}}
			kit.Must(s.T, s.Client.Status().Update(s.T.Context(), claim))
			claim.APIVersion, claim.Kind = "v1", "PersistentVolumeClaim"
		}
		s.stored = append(s.stored, object)
	}
	if s.world.IntN(20) > 0 {
		return
	}
	kit.Must(s.T, s.Client.Delete(s.T.Context(), s.namespace))
	probe := s.Claim(s.namespace.Name+"/probe", "")
	s.caller.Await(probe, reviewv1.ReasonNamespaceTerminating)
	kit.Eventually(s.T, func() error {
		return kit.Find(fmt.Sprint(s.Client.Create(s.T.Context(), probe, client.DryRunAll)), "being terminated")
	})
}

// send makes the request in the object's own API version. If it passes, the object becomes the stored one.
func (s *site) send(object engine.Object, update bool) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	kit.Must(s.T, err)
	sent := &unstructured.Unstructured{Object: fields}
	if update {
		err = s.caller.Client.Update(s.T.Context(), sent)
	} else {
		err = s.caller.Client.Create(s.T.Context(), sent)
	}
	if err == nil {
		kit.Must(s.T, runtime.DefaultUnstructuredConverter.FromUnstructured(sent.Object, object))
	}
	return err
}

func (s *site) questions() (questions []claims.Question) {
	for i := range 10 {
		q := claims.Question{Object: s.newClaim(fmt.Sprint("new-", i))}
		switch s.world.IntN(8) {
		case 0, 1:
			s.world.Spoil(q.Object)
		case 2:
			q.Object.SetName("")
			q.Object.SetGenerateName("replica-")
			q.Count = 2 + s.world.Int32N(4)
		}
		questions = append(questions, q)
	}
	for _, old := range s.stored {
		edited := old.DeepCopyObject().(engine.Object)
		s.world.Edit(edited)
		questions = append(questions, claims.Question{Object: edited, Update: true, Old: old})
	}
	s.world.Shuffle(len(questions), func(i, j int) { questions[i], questions[j] = questions[j], questions[i] })
	return questions
}

func (s *site) compare(reached map[reviewv1.Reason]int) {
	questions := s.questions()
	answers, status := s.caller.ReviewSet(reviewv1.Extent{Complete: true}, questions...)
	allAdmitted := true
	for i, q := range questions {
		var refusal error
		var passed int32
		for passed = range max(1, q.Count) {
			refusal = s.send(q.Object.DeepCopyObject().(engine.Object), q.Update)
			if refusal != nil {
				break
			}
		}
		reason, err := kit.ReasonOf(refusal)
		kit.Must(s.T, err)
		answer := answers[i]
		// To kube-apiserver, the size of a claim that is not Bound is one more immutable field.
		if old, ok := q.Old.(*corev1.PersistentVolumeClaim); ok && old.Status.Phase != corev1.ClaimBound && answer.Reason == reviewv1.ReasonResizeForbidden {
			answer.Reason = reviewv1.ReasonInvalid
		}
		if answer.Reason != reason || answer.Allowed != (refusal == nil) || refusal != nil && answer.Passed != passed {
			s.T.Fatalf("item %d: %+v\nreview, after %d: %+v\nkube-apiserver, after %d: %v", i, q, answer.Passed, answer.Decision, passed, refusal)
		}
		reached[reason]++
		allAdmitted = allAdmitted && refusal == nil
	}
	if status.Allowed != allAdmitted {
		s.T.Errorf("status.allowed is %v", status.Allowed)
	}
	for _, use := range status.Quotas {
		quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace.Name, Name: use.Name}}
		s.Reload(quota)
		if use.Used.Add(use.Added); !use.Used.Equal(quota.Status.Used[use.Resource]) {
			s.T.Errorf("%s of %s was to reach %s, but its status is %v", use.Resource, use.Name, &use.Used, quota.Status.Used)
		}
	}
}

// marker is a quota that is changed after all others. Whoever has seen that change has seen theirs.
type marker struct {
	quota   *corev1.ResourceQuota
	changes int64
}

func newMarker(s *kit.Scene) *marker {
	s.Namespace("marker@", "")
	m := &marker{quota: &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: s.Text("marker@"), Name: "marker"}}}
	s.Create(m.quota)
	return m
}

func (m *marker) awaitQuotas(s *kit.Scene) {
	m.changes++
	m.quota.Spec.Hard = corev1.ResourceList{corev1.ResourceRequestsStorage: *resource.NewQuantity(m.changes, resource.DecimalSI)}
	kit.Must(s.T, s.Client.Update(s.T.Context(), m.quota))
	startQuota(s, m.quota)
	want, probe, caller := fmt.Sprint("limited: requests.storage=", m.changes), s.Claim("marker@/probe", ""), s.As("alice")
	kit.Eventually(s.T, func() error {
		outcome, _, err := caller.Review(probe)
		return errors.Join(err, kit.Find(outcome.Message, want), kit.Find(fmt.Sprint(s.Client.Create(s.T.Context(), probe, client.DryRunAll)), want))
	})
}
