package cluster

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// fakeSource is one resource of a kube-apiserver, which ends watches and sends bookmarks as that does.
type fakeSource struct {
	lock    sync.Mutex
	object  engine.Object
	version int
	// mute makes watches deliver nothing, and still end on time.
	mute, expired, refusesLists bool
	gets, lists, probes         int
}

func (f *fakeSource) with(do func()) {
	f.lock.Lock()
	defer f.lock.Unlock()
	do()
}

func (f *fakeSource) store(object engine.Object) {
	f.with(func() {
		f.version++
		object.SetResourceVersion(strconv.Itoa(f.version))
		f.object = object
	})
}

func (f *fakeSource) get(_ context.Context, _, name string) (found engine.Object, _ error) {
	f.with(func() {
		f.gets++
		if f.object != nil && f.object.GetName() == name {
			found = f.object.DeepCopyObject().(engine.Object)
		}
	})
	return found, nil
}

func (f *fakeSource) list(_ context.Context, _ string, options metav1.ListOptions) (_ runtime.Object, err error) {
	list := &metainternal.List{}
	f.with(func() {
		if f.refusesLists {
			err = apierrors.NewServiceUnavailable("away")
		}
		list.ResourceVersion = strconv.Itoa(f.version)
		if options.FieldSelector != "" {
			f.probes++
			return
		}
		f.lists++
		if f.object != nil {
			list.Items = []runtime.Object{f.object.DeepCopyObject()}
		}
	})
	return list, err
}

func (f *fakeSource) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events := watch.NewRaceFreeFake()
	seen, _ := strconv.Atoi(options.ResourceVersion)
	end := time.Now().Add(time.Duration(*options.TimeoutSeconds) * time.Second)
	go func() {
		defer events.Stop()
		for ; ctx.Err() == nil && !events.IsStopped() && time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
			f.with(func() { seen = f.deliver(events, seen, time.Until(end) <= 2*time.Second) })
		}
	}()
	return events, nil
}

func (f *fakeSource) deliver(events *watch.RaceFreeFakeWatcher, seen int, endsSoon bool) int {
	changed := 0
	if f.object != nil {
		changed, _ = strconv.Atoi(f.object.GetResourceVersion())
	}
	switch {
	case f.mute:
	case f.expired:
		f.expired = false
		events.Error(&apierrors.NewResourceExpired("too old").ErrStatus)
	case changed > seen:
		events.Modify(f.object.DeepCopyObject())
		return changed
	case endsSoon && f.version > seen:
		events.Action(watch.Bookmark, &tenant.Tenant{ObjectMeta: metav1.ObjectMeta{ResourceVersion: strconv.Itoa(f.version)}})
		return f.version
	}
	return seen
}

// simulate runs the test in simulated time, with every cache filled.
func simulate(t *testing.T, kind *kinds.Kind, first engine.Object, test func(*testing.T, *State, *fakeSource)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fakeSource{}
		f.store(first)
		s := newState(func(k *kinds.Kind) source {
			if k == kind {
				return f
			}
			return &fakeSource{version: 1}
		})
		ctx, cancel := context.WithCancel(t.Context())
		go s.Run(ctx)
		time.Sleep(time.Second)
		test(t, s, f)
		cancel()
		time.Sleep(time.Minute)
	})
}

func solar(spec string) *tenant.Tenant {
	return &tenant.Tenant{ObjectMeta: metav1.ObjectMeta{Name: "solar"}, Spec: []byte(spec)}
}

func readSolar(t *testing.T, s *State) *engine.Policy {
	policy, err := s.Policy(t.Context(), "solar")
	if err != nil {
		t.Fatal(err)
	}
	return policy
}

func TestAHealthyWatchKeepsTheCacheFresh(t *testing.T) {
	for name, eachSecond := range map[string]func(*fakeSource){
		"nothing happens":           func(*fakeSource) {},
		"the object changes":        func(f *fakeSource) { f.store(solar("{}")) },
		"only the version moves on": func(f *fakeSource) { f.with(func() { f.version++ }) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, kinds.Tenant, solar("{}"), func(t *testing.T, s *State, f *fakeSource) {
				for range 120 {
					eachSecond(f)
					time.Sleep(time.Second)
					readSolar(t, s)
				}
				f.with(func() {
					if f.gets != 0 || f.lists != 1 {
						t.Errorf("%d live reads and %d lists", f.gets, f.lists)
					}
				})
			})
		})
	}
}

func TestAWatchThatEndsOnTimeProvesNothing(t *testing.T) {
	simulate(t, kinds.Tenant, solar("1"), func(t *testing.T, s *State, f *fakeSource) {
		f.with(func() { f.mute = true })
		f.store(solar("2"))
		time.Sleep(MaxStaleness)
		for range 60 {
			if spec := string(readSolar(t, s).Tenant.Spec); spec != "2" {
				t.Fatalf("the outdated spec %s decides", spec)
			}
			time.Sleep(time.Second)
		}
		f.with(func() { f.mute = false })
		time.Sleep(MaxStaleness)
		if !s.Tenants.proof.isFresh() {
			t.Error("the cache has not recovered")
		}
	})
}

func TestACacheThatNoRequestReadsRestsAndNeverAnswersUnproved(t *testing.T) {
	class := func(version string) *storagev1.StorageClass {
		return &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "fast"}, Provisioner: version}
	}
	simulate(t, kinds.StorageClass, class("old"), func(t *testing.T, s *State, f *fakeSource) {
		expectNew := func(liveReads int) {
			t.Helper()
			f.with(func() { f.gets = 0 })
			read, err := s.StorageClass(t.Context(), "fast")
			f.with(func() {
				if err != nil || read.Provisioner != "new" || f.gets != liveReads {
					t.Errorf("got %v, %v after %d live reads; want %d", read, err, f.gets, liveReads)
				}
			})
		}
		time.Sleep(time.Hour + time.Minute)
		f.with(func() {
			if want := int(time.Hour / restingProbeInterval); f.probes != want || s.storageClasses.Age() != 0 {
				t.Errorf("%d probes in an hour, want %d; the age is %s", f.probes, want, s.storageClasses.Age())
			}
			f.mute = true
		})
		f.store(class("new"))
		expectNew(1)
		f.with(func() { f.mute = false })
		time.Sleep(2 * deliveryTime)
		for range 9 {
			expectNew(0)
			time.Sleep(time.Minute)
		}
	})
}

func TestAnOutlookNeedNotWaitForAHealthyCacheToWake(t *testing.T) {
	for _, hangs := range []bool{false, true} {
		simulate(t, kinds.StorageClass, &storagev1.StorageClass{}, func(t *testing.T, s *State, f *fakeSource) {
			f.with(func() { f.mute, f.refusesLists = hangs, hangs })
			time.Sleep(time.Hour + time.Minute)
			f.with(func() { f.version++ })
			age, started := s.storageClasses.Age(), time.Now()
			err := s.storageClasses.await(t.Context())
			if waited := time.Since(started); (err != nil) != hangs || (waited > 0) != hangs || (age > MaxStaleness) != hangs {
				t.Errorf("with a watch that hangs: %v; the age was %s, and the wait took %s: %v", hangs, age, waited, err)
			}
		})
	}
}

func TestANewListKeepsWhatIsCompiled(t *testing.T) {
	simulate(t, kinds.Tenant, solar("{}"), func(t *testing.T, s *State, f *fakeSource) {
		before := readSolar(t, s)
		f.with(func() { f.expired = true })
		time.Sleep(5 * time.Second)
		f.with(func() {
			if f.lists != 2 {
				t.Errorf("%d lists", f.lists)
			}
		})
		if readSolar(t, s) != before {
			t.Error("the Tenant is compiled again")
		}
	})
}

func TestANewSchemaCountsAtOnce(t *testing.T) {
	simulate(t, kinds.Tenant, solar("1"), func(t *testing.T, s *State, f *fakeSource) {
		// The same version of the object now has more fields.
		f.with(func() { f.object.(*tenant.Tenant).Spec = []byte("2") })
		s.TenantCRDChanged()
		live := readSolar(t, s)
		time.Sleep(5 * time.Second)
		if cached := s.Tenants.Cached("solar"); string(live.Tenant.Spec) != "2" || string(cached.Tenant.Spec) != "2" || !s.Tenants.proof.isFresh() {
			t.Errorf("read %s, and then cached %s", live.Tenant.Spec, cached.Tenant.Spec)
		}
	})
}

func TestManyMissingClassesCostOneRead(t *testing.T) {
	simulate(t, kinds.DeviceClass, &resourcev1.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: "gpu"}}, func(t *testing.T, s *State, f *fakeSource) {
		for _, missing := range []int{0, 1, 256} {
			names := []string{"gpu"}
			for i := range missing {
				names = append(names, fmt.Sprint("absent-", i))
			}
			f.with(func() { f.gets, f.lists = 0, 0 })
			classes, err := s.DeviceClasses(t.Context(), names)
			f.with(func() {
				if err != nil || len(classes) != 1 || f.gets+f.lists != min(missing, 1) {
					t.Errorf("with %d missing: %d classes, %v, after %d reads", missing, len(classes), err, f.gets+f.lists)
				}
			})
		}
	})
}

func TestWhatOnlyReviewsReadIsCachedOnlyWhileTheyDo(t *testing.T) {
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "q"}}
	simulate(t, kinds.ResourceQuota, quota, func(t *testing.T, s *State, f *fakeSource) {
		expect := func(when string, want int) {
			t.Helper()
			f.with(func() {
				if f.lists != want {
					t.Errorf("%s: %d lists, want %d", when, f.lists, want)
				}
			})
		}
		read := func() {
			t.Helper()
			if quotas, err := s.Quotas(t.Context(), "shop"); len(quotas) != 1 || err != nil {
				t.Fatalf("got %v, %v", quotas, err)
			}
		}
		// Each time, one list is the live read and one fills the cache.
		for lists := 0; lists < 4; lists += 2 {
			expect("while nobody asks", lists)
			read()
			for range 30 {
				time.Sleep(time.Minute)
				read()
			}
			expect("while reviews come", lists+2)
			time.Sleep(2 * idleTime)
			if len(s.quotas.mirror.AllCached()) > 0 || s.quotas.index.get("shop") != nil {
				t.Error("the idle cache has kept its objects")
			}
		}
	})
}

func TestAnIndexFollowsItsMirrorAndLeavesWhatItHasHandedOut(t *testing.T) {
	mirror := newMirror[int]("numbers", nil, nil)
	byParity := newIndex(mirror, func(n *int) (bool, int, bool) { return *n%2 == 0, *n, *n%10 != 0 }, cmp.Compare[int])
	random := rand.New(rand.NewPCG(1, 1))
	var handedOut, copied []int
	for step := range 2000 {
		item := new(random.IntN(100)*10_000 + step)
		if random.IntN(4) == 0 {
			item = nil
		}
		mirror.put(strconv.Itoa(random.IntN(20)), item)
		if random.IntN(3) > 0 {
			continue
		}
		var want []int
		for _, n := range mirror.AllCached() {
			if *n%2 == 0 && *n%10 != 0 {
				want = append(want, *n)
			}
		}
		slices.Sort(want)
		if got := byParity.get(true); !slices.Equal(got, want) || !slices.Equal(handedOut, copied) {
			t.Fatalf("step %d: got %v, want %v; handed out %v as %v", step, got, want, handedOut, copied)
		}
		handedOut, copied = byParity.get(true), want
	}
}

func TestANewListLeavesAFreeVolumeAlone(t *testing.T) {
	listed := func(version string) engine.Object {
		return &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "free", ResourceVersion: version}}
	}
	first := keepSketch(listed("1"), nil)
	if keepSketch(listed("1"), first) != first || keepSketch(listed("2"), first) == first {
		t.Error("a volume must count as changed exactly if its version has")
	}
}
