// Package outlook holds outlooks to the real binder and scheduler, on random worlds.
package outlook

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	binder "k8s.io/component-helpers/storage/volume"

	"github.com/claimcheck/claimcheck/internal/claims"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

var (
	worlds = flag.Uint64("worlds", 24, "how many worlds to try")
	seed   = flag.Uint64("seed", 1, "the seed of the first world")

	env         = &testenv.Environment{ControllerManager: true, Scheduler: true}
	withOutlook = reviewv1.Extent{Outlook: true, Complete: true}
)

const claimsPerWorld = 20

func TestMain(m *testing.M) { kit.Main(m, env) }

// Other tests reach these.
var notInWorlds = []reviewv1.OutlookReason{reviewv1.OutlookStateIncomplete, reviewv1.OutlookClaimMissing, reviewv1.OutlookWithheld, reviewv1.OutlookSearchTooCostly}

func TestOutlooksComeTrue(t *testing.T) {
	kit.NewScene(t, env).ServeSnapshots()
	var lock sync.Mutex
	var running sync.WaitGroup
	reached := map[reviewv1.OutlookReason]int{}
	for i := range *worlds {
		s := kit.NewScene(t, env)
		// The worlds mostly wait, so all run at once.
		running.Go(func() {
			t.Run(fmt.Sprint("seed ", *seed+i), func(t *testing.T) {
				outlooks := newWorld(s.For(t), *seed+i).try()
				lock.Lock()
				defer lock.Unlock()
				for _, outlook := range outlooks {
					reached[outlook.Reason]++
				}
			})
		})
	}
	running.Wait()
	t.Log(reached)
	for _, match := range regexp.MustCompile(`OutlookReason = "(\w+)"`).FindAllStringSubmatch(kit.Read(t, kit.Path("pkg/apis/review/v1alpha1/outlook.go")), -1) {
		if reason := reviewv1.OutlookReason(match[1]); reached[reason] == 0 && !slices.Contains(notInWorlds, reason) && *worlds >= 24 {
			t.Errorf("no claim reached the reason %q", reason)
		}
	}
}

// try asks about a set, and then creates its claims in order, each with a Pod.
func (w *world) try() (outlooks []*reviewv1.Outlook) {
	caller := w.As("alice")
	w.awaitCaches(caller)
	questions := []claims.Question{{Object: w.origin, Update: true, Old: w.origin}}
	for i := range claimsPerWorld {
		questions = append(questions, claims.Question{Object: w.claim(fmt.Sprint("claim-", i))})
	}
	answers, _ := caller.ReviewSet(withOutlook, questions...)

	for i, answer := range answers {
		claim := questions[i].Object
		if !answer.Allowed {
			continue
		}
		outlooks = append(outlooks, answer.Outlook)
		kit.Lacks(w.T, answer.Outlook.Message, "wind")
		if i > 0 {
			w.Create(claim)
			w.use(claim)
		}
		if answer.Outlook.Is(reviewv1.Ready) {
			kit.Eventually(w.T, func() error { return w.check(claim, answer.Outlook) })
		}
	}
	// That is two periods of the binder, and several of the scheduler's retries.
	time.Sleep(5 * time.Second)
	for i, answer := range answers {
		if answer.Allowed && !answer.Outlook.Is(reviewv1.Unknown) {
			kit.Must(w.T, w.check(questions[i].Object, answer.Outlook))
		}
	}
	return outlooks
}

// awaitCaches adds a volume after all others, and waits until reviews see it and the last devices.
func (w *world) awaitCaches(caller *kit.Caller) {
	last := w.NewVolume("last@", w.owner, "")
	last.Spec.StorageClassName = last.Name
	w.Create(last)
	devices := w.DeviceClaim("shop@/probe", "gpu@")
	devices.Spec.Devices.Requests[0].Exactly.Selectors = kit.Selecting(w.Text("device.attributes['gpu@.example.com'].model == 'b'"))
	kit.Eventually(w.T, func() error {
		answers, _ := caller.ReviewSet(withOutlook, claims.Question{Object: w.Claim("shop@/probe", "storageClassName: last@")}, claims.Question{Object: devices})
		if !answers[0].Outlook.Is(reviewv1.Ready) || !answers[1].Outlook.Is(reviewv1.Ready) {
			return fmt.Errorf("not seen yet: %+v, %+v", answers[0].Outlook, answers[1].Outlook)
		}
		return nil
	})
}

func (w *world) use(object engine.Object) {
	if claim, isStorage := object.(*corev1.PersistentVolumeClaim); isStorage {
		w.Use(claim)
		return
	}
	w.Create(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName()}, Spec: corev1.PodSpec{
		Containers:     []corev1.Container{{Name: "main", Image: "none"}},
		ResourceClaims: []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: new(object.GetName())}},
	}})
}

// The binder hands these claims over, and the provisioner then refuses them or waits. None runs here.
var leftToTheProvisioner = []reviewv1.OutlookReason{
	reviewv1.OutlookNoVolumeSelected, reviewv1.OutlookDataSourceNotFound, reviewv1.OutlookDataSourceTooLarge, reviewv1.OutlookDataSourceNotReady,
}

// check returns an error unless the stored claim is as the outlook says.
func (w *world) check(object engine.Object, outlook *reviewv1.Outlook) error {
	w.Reload(object)
	var got, want string
	if outlook.Is(reviewv1.Ready) {
		want = "served"
	}
	switch claim := object.(type) {
	case *resourcev1.ResourceClaim:
		if claim.Status.Allocation != nil {
			got = "served"
		}
	case *corev1.PersistentVolumeClaim:
		if outlook.Reason == reviewv1.OutlookProvisioned {
			want = "handed over"
		}
		if claim.Status.Phase == corev1.ClaimBound {
			got = "served"
		} else if claim.Annotations[binder.AnnStorageProvisioner] == kit.Provisioner && !slices.Contains(leftToTheProvisioner, outlook.Reason) {
			got = "handed over"
		}
	}
	if got != want {
		return fmt.Errorf("%s is %q, but its outlook was %+v:\n%+v", object.GetName(), got, outlook, object)
	}
	return nil
}

func TestAnEndlessSearchIsGivenUpAndHoldsUpNoOtherTenant(t *testing.T) {
	s := kit.NewScene(t, env)
	s.Tenant("solar@", "{}", "shop@")
	s.Tenant("wind@", "{}", "turbines@")
	s.GPUNode("large@", "a", 30)
	s.DriverClass("gpu@")
	outlookOf := func(claim *resourcev1.ResourceClaim) string {
		answers, _ := s.As("alice").ReviewSet(withOutlook, claims.Question{Object: claim})
		return string(answers[0].Outlook.Reason)
	}
	one := s.DeviceClaim("turbines@/one", "gpu@")
	kit.Eventually(t, func() error { return kit.Find(outlookOf(one), string(reviewv1.OutlookDevicesAvailable)) })

	// Every order of 30 devices is tried before the 31st request is given up.
	var searching sync.WaitGroup
	for range 8 {
		searching.Go(func() {
			kit.Contains(t, outlookOf(s.DeviceClaim("shop@/many", slices.Repeat([]string{"gpu@"}, 31)...)), string(reviewv1.OutlookSearchTooCostly))
		})
	}
	for range 20 {
		kit.Contains(t, outlookOf(one), string(reviewv1.OutlookDevicesAvailable))
	}
	searching.Wait()
}
