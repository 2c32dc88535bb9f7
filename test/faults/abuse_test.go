package faults

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

// memoryCap is half of the chart's limit.
const memoryCap = 256 << 20

// flood calls send from that many clients for some seconds, and holds the replicas to the memory cap.
func (r *rig) flood(clients int, send func(i int)) {
	ctx, cancel := context.WithTimeout(r.T.Context(), 4*time.Second)
	defer cancel()
	var running sync.WaitGroup
	defer running.Wait()
	for i := range clients {
		running.Go(func() {
			for ctx.Err() == nil {
				send(i)
			}
		})
	}
	peak := 0.0
	for ; ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
		for _, replica := range r.replicas() {
			peak = max(peak, r.Value(replica.ports, "process_resident_memory_bytes"))
		}
	}
	if r.T.Logf("peak resident memory: %.0f MiB", peak/(1<<20)); peak > memoryCap || peak == 0 {
		r.T.Errorf("a replica took %.0f MiB", peak/(1<<20))
	}
}

// floodWith posts the body to the replicas, and returns how often each status came back.
func (r *rig) floodWith(clients int, url func(testenv.Ports) string, body string) map[int]int {
	direct, err := r.Direct(r.T.Context())
	kit.Must(r.T, err)
	defer direct.CloseIdleConnections()
	var lock sync.Mutex
	statuses, replicas := map[int]int{}, r.replicas()
	r.flood(clients, func(i int) {
		status, _, _ := r.Send(direct, http.MethodPost, url(replicas[i%len(replicas)].ports), strings.NewReader(body))
		lock.Lock()
		defer lock.Unlock()
		statuses[status]++
	})
	r.T.Log("statuses:", statuses)
	return statuses
}

func TestAbuse(t *testing.T) {
	r := newRig(t, &testenv.Environment{})
	reviews := func(p testenv.Ports) string {
		return r.Text(fmt.Sprintf("https://127.0.0.1:%d/apis/review.claimcheck.dev/v1alpha1/namespaces/shop@/storageaccessreviews", p.API))
	}
	webhook := func(p testenv.Ports) string {
		return fmt.Sprintf("https://127.0.0.1:%d%s", p.Webhook, r.WebhookPath("resourceclaims.validate"))
	}
	load := r.StartLoad(false)

	// One user may have 64 reviews in flight on each replica.
	if got := r.floodWith(10*2*64, reviews, r.Text(`{"spec":{"claim":{"spec":{"volumeName":"ours@"}}}}`)); got[429] == 0 || got[201] == 0 || len(got) != 2 {
		t.Errorf("too many reviews: %v", got)
	}
	for name, test := range map[string]struct {
		url  func(testenv.Ports) string
		body string
		want int
	}{
		"a review that swells":  {reviews, `{"spec":{"assume":{"storageClasses":[` + strings.Repeat("{},", 19_900) + `{}]}}}`, 422},
		"a deep review":         {reviews, strings.Repeat(`{"spec":`, 7_000), 400},
		"a huge admission body": {webhook, `{"request":{"object":{"spec":{"devices":{"requests":[` + strings.Repeat("{},", 2_000_000), 413},
	} {
		t.Log(name)
		if got := r.floodWith(32, test.url, test.body); got[test.want] == 0 || got[200]+got[201] > 0 {
			t.Errorf("%s: %v", name, got)
		}
	}

	const loop = "lists.range(1000)"
	for name, test := range map[string]struct {
		enforce string
		want    reviewv1.Reason
	}{
		"cel":      {`conditions: [{expression: "` + loop + ".all(a, " + loop + ".all(b, " + loop + `.all(c, true)))"}], devices: {classes: [{exp: x}]}`, reviewv1.ReasonConditionError},
		"template": {`devices: {classes: [{exp: "{{ range 1000000000 }}{{ end }}"}]}`, reviewv1.ReasonInvalidPolicy},
		"audit":    {"action: audit, devices: {classes: [{exp: .*}]}", kit.Allowed},
	} {
		t.Log(name)
		r.Tenant(name+"@", "rules: ["+strings.Repeat("{enforce: {"+test.enforce+"}},", 20)+"]", name+"@")
		var sent atomic.Int64
		r.flood(4, func(int) {
			claim := r.DeviceClaim(fmt.Sprint(name, "@/gpu", sent.Add(1)), "any")
			if decision, err := kit.DecisionOf(r.Client.Create(t.Context(), claim)); decision.Reason != test.want || err != nil {
				t.Errorf("%s: %+v, %v", name, decision, err)
			}
		})
	}
	dropped := 0.0
	for _, replica := range r.replicas() {
		dropped += r.Value(replica.ports, "claimcheck_dropped_events_total")
	}
	if dropped == 0 {
		t.Error("the flood of audit matches was not limited")
	}
	load.End(0)
}
