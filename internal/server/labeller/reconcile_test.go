package labeller

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/claimcheck/claimcheck/internal/server/controller"
	"github.com/claimcheck/claimcheck/internal/server/events"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

func TestReconcile(t *testing.T) {
	const labelled = `{"metadata":{"labels":{"capsule.clastix.io/tenant":"solar"},"resourceVersion":"7"}}`
	for name, test := range map[string]struct {
		label        string
		claim        corev1.ObjectReference
		onlyIn       []string
		patch, event string
	}{
		"a reservation":        {claim: corev1.ObjectReference{Namespace: "shop", Name: "next"}, patch: labelled},
		"outside the roll-out": {claim: corev1.ObjectReference{Namespace: "shop", Name: "next"}, onlyIn: []string{"blog"}},
		"in order":             {label: "solar", claim: corev1.ObjectReference{Namespace: "shop", Name: "next"}},
		"a wrong label":        {label: "wind", claim: corev1.ObjectReference{Namespace: "shop", Name: "data", UID: "live"}, patch: labelled, event: "TenantLabelCorrected"},
		"a contradiction":      {label: "wind", claim: corev1.ObjectReference{Namespace: "shop", Name: "next"}, event: "TenantLabelContradicted"},
		"a hold":               {label: "wind", claim: *engine.HoldFrom("any")},
		"an orphan": {
			claim: corev1.ObjectReference{Namespace: "gone", Name: `a"b`, UID: "stale"},
			patch: `{"metadata":{"annotations":{"claimcheck.dev/former-claim":"gone/a\"b"},"resourceVersion":"7"}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pv", ResourceVersion: "7"}}
			volume.Spec.ClaimRef, volume.Status.Phase = &test.claim, corev1.VolumeReleased
			if test.label != "" {
				volume.Labels = map[string]string{tenant.Label: test.label}
			}
			bound := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "data", UID: "live"}}
			bound.Spec.VolumeName, bound.Status.Phase = "pv", corev1.ClaimBound
			state := &memory.Objects{}
			state.Add(volume, bound, &tenant.Tenant{ObjectMeta: metav1.ObjectMeta{Name: "solar"}},
				&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{tenant.Label: "solar"}}})

			client := fake.NewClientset(volume)
			var recorded []string
			l := &Labeller{
				client: client.CoreV1().PersistentVolumes(), namespaces: test.onlyIn, examined: map[string]finding{},
				live:   engine.New(state.Over(nil), engine.DefaultOptions()),
				record: func(event events.Event) { recorded = append(recorded, event.Reason) },
			}
			l.suspects = controller.NewLoop("", l.reconcile)
			defer l.suspects.ShutDown()
			if err := l.reconcile(t.Context(), "pv"); err != nil {
				t.Fatal(err)
			}
			var patches string
			for _, action := range client.Actions() {
				patches += string(action.(clienttesting.PatchAction).GetPatch())
			}
			// What is left as it is gets one event, however often it is looked at.
			if patches == "" {
				if err := l.reconcile(t.Context(), "pv"); err != nil {
					t.Fatal(err)
				}
			}
			if got := strings.Join(recorded, " "); patches != test.patch || got != test.event {
				t.Errorf("patched %s, with the events %q", patches, got)
			}
		})
	}
}
