package faults

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/claimcheck/claimcheck/artifacts"
	"github.com/claimcheck/claimcheck/internal/state/cluster"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

func (r *rig) awaitFreshCaches() {
	for _, replica := range r.replicas() {
		kit.Eventually(r.T, func() error {
			if age := r.Value(replica.ports, `claimcheck_cache_age_seconds{resource="tenants"}`); age > 10 {
				return fmt.Errorf("the cache is %vs old", age)
			}
			return nil
		})
	}
}

func TestAPIServerRestarts(t *testing.T) {
	t.Parallel()
	r := newRig(t, &testenv.Environment{})
	r.Tenant("wind@", "owners: []", "turbines@")
	load := r.StartLoad(true)
	kit.Must(t, r.RestartAPIServer(nil))
	r.ready()
	r.Tenant("wind@", "storageClasses: {}")
	r.As("bob").Await(r.Claim("turbines@/data", ""), reviewv1.ReasonStorageClassRequired)
	r.awaitFreshCaches()
	load.End(math.MaxInt)
}

// link is the replicas' way to kube-apiserver, which a test can break.
type link struct{ watchesHang, watchesAreCut, watchesExpire, allHangs, hangsUp atomic.Bool }

func (r *rig) interpose() *link {
	l := &link{}
	target, err := url.Parse(r.Config.Host)
	kit.Must(r.T, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.FlushInterval, proxy.ErrorHandler = -1, func(http.ResponseWriter, *http.Request, error) {}
	proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(r.Config))
	kit.Must(r.T, err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		watch := request.URL.Query().Get("watch") == "true"
		if l.hangsUp.Load() {
			panic(http.ErrAbortHandler)
		}
		if watch && l.watchesExpire.Load() {
			http.Error(w, "too old resource version", http.StatusGone)
			return
		}
		if watch && l.watchesAreCut.Load() {
			cutAfterTimeout(w, request)
			return
		}
		hangs := func() bool {
			return l.allHangs.Load() || watch && (l.watchesHang.Load() || l.watchesAreCut.Load() || l.watchesExpire.Load())
		}
		proxy.ServeHTTP(&hangingWriter{w, request, hangs}, request)
		if watch && l.watchesHang.Load() {
			<-request.Context().Done()
		}
	}))
	server.StartTLS()
	r.T.Cleanup(func() { server.CloseClientConnections(); go server.Close() })

	config, err := r.ServiceAccount(r.T.Context(), testenv.Namespace, "claimcheck")
	kit.Must(r.T, err)
	config.Host = server.URL
	config.CAData, err = certutil.EncodeCertificates(server.Certificate())
	kit.Must(r.T, err)
	kubeconfig, err := r.WriteKubeconfig("interposed", config)
	kit.Must(r.T, err)
	r.args = append(r.args, "--kubeconfig="+kubeconfig)
	return l
}

// cutAfterTimeout plays a proxy that delivers nothing, and ends the stream just as kube-apiserver would.
func cutAfterTimeout(w http.ResponseWriter, request *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = http.NewResponseController(w).Flush()
	timeout, _ := time.ParseDuration(request.URL.Query().Get("timeoutSeconds") + "s")
	select {
	case <-time.After(timeout):
	case <-request.Context().Done():
	}
}

type hangingWriter struct {
	http.ResponseWriter
	request *http.Request
	hangs   func() bool
}

func (w *hangingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *hangingWriter) Write(data []byte) (int, error) {
	if w.hangs() {
		<-w.request.Context().Done()
		return 0, io.ErrClosedPipe
	}
	return w.ResponseWriter.Write(data)
}

func TestAStaleCacheStopsDeciding(t *testing.T) {
	for name, fault := range map[string]func(*link) *atomic.Bool{
		"watches hang":        func(l *link) *atomic.Bool { return &l.watchesHang },
		"watches are cut":     func(l *link) *atomic.Bool { return &l.watchesAreCut },
		"watches expire":      func(l *link) *atomic.Bool { return &l.watchesExpire },
		"everything hangs up": func(l *link) *atomic.Bool { return &l.hangsUp },
		"everything hangs":    func(l *link) *atomic.Bool { return &l.allHangs },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newBareRig(t, &testenv.Environment{})
			broken := fault(r.interpose())
			r.start()
			r.Tenant("wind@", "owners: []", "turbines@")
			load := r.StartLoad(true)
			create := func() error { return r.Client.Create(t.Context(), r.Claim("turbines@/data", ""), client.DryRunAll) }
			kit.Must(t, create())

			broken.Store(true)
			r.Tenant("wind@", "storageClasses: {}")
			time.Sleep(cluster.MaxStaleness + time.Second)
			for range 2 {
				if create() == nil {
					t.Error("the old policy still decides")
				}
			}

			broken.Store(false)
			r.awaitFreshCaches()
			r.ready()
			r.Refused(create(), reviewv1.ReasonStorageClassRequired)
			if strings.HasPrefix(name, "everything") {
				load.End(math.MaxInt)
			} else {
				load.End(0)
			}
		})
	}
}

func TestMissingAPIsAppear(t *testing.T) {
	t.Parallel()
	r := newBareRig(t, &testenv.Environment{APIServerFlags: map[string]string{"runtime-config": "resource.k8s.io/v1=false,resource.k8s.io/v1beta1=true"}})
	replica := r.add()
	r.ready()
	awaitProblem := func(problem string, want float64) {
		kit.Eventually(t, func() error {
			if r.Value(replica.ports, fmt.Sprintf("claimcheck_installation_problem{problem=%q}", problem)) != want {
				return errors.New(problem)
			}
			return nil
		})
	}
	awaitProblem("DeviceAPITooOld", 1)
	r.Namespace("shop@", kit.Of("solar@"))
	alice := r.As("alice")
	alice.Create(r.Claim("shop@/data", "")).Is(reviewv1.ReasonTenantUnresolved)

	r.Apply(strings.Replace(artifacts.TenantCRD, "x-kubernetes-preserve-unknown-fields: true", "", 1))
	r.Apply(artifacts.TenantCRD)
	kit.Eventually(t, func() error {
		output, _ := r.Admin().With(r.TenantManifest("solar@", kit.LoadPolicy)).Try("kubectl", "create", "-f", "-")
		return kit.Find(output, "created")
	})
	claim := r.DeviceClaim("shop@/gpu", "ours@")
	claim.APIVersion = "resource.k8s.io/v1beta2"
	alice.Await(claim, reviewv1.ReasonDeviceClassNotFound)

	kit.Must(t, r.RestartAPIServer(map[string]string{"runtime-config": "resource.k8s.io/v1=false,resource.k8s.io/v1beta2=true"}))
	r.ready()
	r.Apply("apiVersion: resource.k8s.io/v1beta2\nkind: DeviceClass\nmetadata: {name: ours@, labels: {for: solar}}\nspec: {}")
	alice.Create(claim).Is(kit.Allowed)
	awaitProblem("DeviceAPITooOld", 0)
}

// A consistent list moves kube-apiserver's version on without any event, as etcd's progress reports do.
func TestQuietCachesStayFresh(t *testing.T) {
	t.Parallel()
	r := newRig(t, &testenv.Environment{})
	replica := r.replicas()[0]
	// Only caches that requests have read are kept proved.
	load := r.StartLoad(true)
	time.Sleep(3 * time.Second)
	load.End(0)
	for i, end := 0, time.Now().Add(2*cluster.MaxStaleness); time.Now().Before(end); i++ {
		r.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("unrelated-", i)}})
		kit.Must(t, r.Client.List(t.Context(), &corev1.NamespaceList{}))
		for _, resource := range []string{"namespaces", "tenants", "storageclasses", "deviceclasses"} {
			if age := r.Value(replica.ports, fmt.Sprintf("claimcheck_cache_age_seconds{resource=%q}", resource)); age >= cluster.MaxStaleness.Seconds() {
				t.Fatalf("the cache of %s is %vs old", resource, age)
			}
		}
		time.Sleep(2 * time.Second)
	}
	kit.Lacks(t, kit.Read(t, replica.Log), "Refilling")
}
