package faults

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

// chartMemoryLimit is that of the chart's values.
const chartMemoryLimit = 512 << 20

// tenantUser sends what an editor of one Tenant's namespace can send, through kube-apiserver.
type tenantUser struct {
	*kit.Caller
	rig       *rig
	http      *http.Client
	namespace string
}

func (r *rig) newTenantUser(name, spec string) *tenantUser {
	r.Tenant(name, spec, name)
	config := rest.CopyConfig(r.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: r.Text(name), Groups: []string{"editors"}}
	via, err := rest.HTTPClientFor(config)
	kit.Must(r.T, err)
	return &tenantUser{r.As(name), r, via, r.Text(name)}
}

// review returns the status of the reply, or 0 if there was none.
func (u *tenantUser) review(ctx context.Context, resource, contentType string, body io.Reader) int {
	url := fmt.Sprintf("%s/apis/review.claimcheck.dev/v1alpha1/namespaces/%s/%s", strings.TrimSuffix(u.rig.Config.Host, "/"), u.namespace, resource)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, body)
	kit.Must(u.rig.T, err)
	request.Header.Set("Content-Type", contentType)
	response, err := u.http.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

// largeClaim asks about a claim with that many bytes of annotations, and creates it as a dry run.
func (u *tenantUser) largeClaim(ctx context.Context, size int) error {
	claim := u.rig.Claim(u.namespace+"/large", "storageClassName: disk@")
	claim.Annotations = map[string]string{"padding": strings.Repeat("x", size)}
	if _, _, err := u.Review(claim); err != nil {
		return err
	}
	return u.Client.Create(ctx, claim, client.DryRunAll)
}

// stalled is a body that stops coming.
type stalled struct{ ctx context.Context }

func (s stalled) Read([]byte) (int, error) {
	<-s.ctx.Done()
	return 0, s.ctx.Err()
}

func costlyReviews() map[string]struct {
	contentType, body string
	want              int
} {
	const asJSON, asYAML = "application/json", "application/yaml"
	sized := func(quantity string) string {
		return `{"spec":{"claim":{"spec":{"resources":{"requests":{"storage":"` + quantity + `"}}}}}}`
	}
	set := func(count int, item string) string {
		items := make([]string, count)
		for i := range items {
			items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i))
		}
		return `{"spec":{"items":[` + strings.Join(items, ",") + `],"outlook":true}}`
	}
	return map[string]struct {
		contentType, body string
		want              int
	}{
		"many volumes":       {asJSON, set(400, `{"storage":{"claim":{"spec":{"volumeName":"pv-#"}}}}`), 201},
		"many classes":       {asJSON, set(380, `{"device":{"classNames":[`+strings.Repeat(`"a",`, 255)+`"a"]}}`), 422},
		"many empty items":   {asJSON, set(45_000, `{}`), 422},
		"aliases":            {asYAML, "spec: {claim: {metadata: {finalizers: [&a " + strings.Repeat("x", 100_000) + strings.Repeat(", *a", 3000) + "]}}}", 413},
		"compact lists":      {asYAML, strings.Repeat(strings.Repeat("- ", 5000)+"a\n", 100), 413},
		"an exponent":        {asJSON, sized("1e-999999999"), 400},
		"the same in YAML":   {asYAML, sized(`1\x65-999999999`), 400},
		"a million digits":   {asJSON, sized(strings.Repeat("9", 1_000_000)), 400},
		"all that is let in": {asJSON, `{"spec":{"claim":{"metadata":{"finalizers":[` + strings.Repeat(`"`+strings.Repeat("x", 27)+`",`, 99_000) + `""]}}}}`, 201},
	}
}

func resourceOf(body string) string {
	if strings.HasPrefix(body, `{"spec":{"items"`) {
		return reviewv1.ClaimSetReviews
	}
	return reviewv1.StorageAccessReviews
}

func TestCostlyInputsCostOnlyTheirOwnTenant(t *testing.T) {
	r := newRig(t, &testenv.Environment{})
	// Each of these patterns is just within the limit, and together they are far over the cache's.
	var patterns []string
	for i := range 64 {
		patterns = append(patterns, fmt.Sprintf("{exp: '%s-#-%d'}", strings.Repeat("[a-z]{1,1000}", 7), i))
	}
	var missing []string
	for i := range 32 {
		missing = append(missing, strings.ReplaceAll("a#|b#|c#|d#|e#|f#|g#|h#", "#", fmt.Sprint(i)))
	}
	quiet, load := r.newTenantUser("quiet@", "owners: []"), r.StartLoad(true)

	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
	defer cancel()
	var running sync.WaitGroup
	repeat := func(do func()) {
		running.Go(func() {
			for ctx.Err() == nil {
				do()
				time.Sleep(200 * time.Millisecond)
			}
		})
	}
	answered := map[string]*atomic.Int64{}
	for name := range costlyReviews() {
		answered[name] = &atomic.Int64{}
	}
	for i := range 3 {
		noisy := r.newTenantUser(fmt.Sprint("noisy@-", i), "rules: [{enforce: {devices: {classes: ["+strings.ReplaceAll(strings.Join(patterns, ","), "#", fmt.Sprint(i))+"]}}}]")
		listed := r.newTenantUser(fmt.Sprint("listed@-", i), "deviceClasses: {}")
		for name, review := range costlyReviews() {
			repeat(func() {
				switch status := noisy.review(ctx, resourceOf(review.body), review.contentType, strings.NewReader(review.body)); status {
				case review.want:
					answered[name].Add(1)
				case 0, http.StatusTooManyRequests:
				default:
					t.Errorf("%s: got %d", name, status)
				}
			})
		}
		for range 4 {
			repeat(func() { _ = noisy.largeClaim(ctx, 200_000) })
		}
		for range 80 {
			repeat(func() {
				listed.review(ctx, reviewv1.StorageAccessReviews, "application/json", io.MultiReader(strings.NewReader(strings.Repeat(" ", 70_000)), stalled{ctx}))
			})
		}
		repeat(func() { _ = noisy.Client.Create(ctx, r.DeviceClaim(noisy.namespace+"/gpu", "any"), client.DryRunAll) })
		repeat(func() {
			err := listed.Client.Create(t.Context(), r.DeviceClaim(listed.namespace+"/gpu", missing...), client.DryRunAll)
			if decision, err := kit.DecisionOf(err); decision.Reason != reviewv1.ReasonDeviceClassNotFound {
				t.Errorf("256 missing classes: %+v, %v", decision, err)
			}
		})
	}
	repeat(func() {
		if err := quiet.largeClaim(t.Context(), 70_000); err != nil {
			t.Errorf("the quiet Tenant's large claim: %v", err)
		}
	})
	running.Wait()
	load.End(0)

	for name, count := range answered {
		if count.Load() == 0 {
			t.Errorf("%s: never answered", name)
		}
	}
	for _, replica := range r.replicas() {
		peak := peakMemory(t, replica.PID)
		t.Logf("peak resident memory: %d MiB", peak>>20)
		if peak > chartMemoryLimit {
			t.Errorf("a replica took %d MiB", peak>>20)
		}
	}
}

// peakMemory asks the kernel, since a scrape could miss the peak.
func peakMemory(t *testing.T, pid int) int {
	_, rest, _ := strings.Cut(kit.Read(t, fmt.Sprintf("/proc/%d/status", pid)), "VmHWM:")
	var kibibytes int
	_, err := fmt.Sscan(rest, &kibibytes)
	kit.Must(t, err)
	return kibibytes << 10
}
