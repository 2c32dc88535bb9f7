package restore

import (
	"context"
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/velero/backup"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

func parse(t *testing.T, kind *kinds.Kind, text string) engine.Object {
	object := kind.New()
	if err := yaml.UnmarshalStrict([]byte(text), object); err != nil {
		t.Fatal(err)
	}
	object.GetObjectKind().SetGroupVersionKind(kind.Best())
	return object
}

// newPredictor restores the namespace old into shop, of the Tenant solar.
func newPredictor(t *testing.T) *Predictor {
	return &Predictor{Options: Options{Name: "nightly", VeleroNamespace: "velero", NamespaceMapping: map[string]string{"old": "shop"}}, Cluster: ask.Offline([]engine.Object{
		parse(t, kinds.Tenant, "metadata: {name: solar}"),
		parse(t, kinds.Namespace, "metadata: {name: shop, labels: {capsule.clastix.io/tenant: solar}}"),
		parse(t, kinds.PersistentVolume, "metadata: {name: live, labels: {capsule.clastix.io/tenant: wind}}"),
		parse(t, kinds.PersistentVolumeClaim, "metadata: {namespace: shop, name: present}"),
	}, engine.DefaultOptions())}
}

func TestJudge(t *testing.T) {
	const crossing = reviewv1.ReasonCrossTenantVolume
	for name, test := range map[string]struct {
		volume, owner string
		reclaim       corev1.PersistentVolumeReclaimPolicy
		info          backup.VolumeInfo
		method        string
		reason        reviewv1.Reason
	}{
		"never bound":               {method: methodUnbound},
		"deleted with its claim":    {volume: "live", owner: "wind", reclaim: "Delete", method: methodReprovisioned},
		"retained, and ours":        {volume: "gone", owner: "solar", method: methodRetained},
		"retained, and another's":   {volume: "gone", owner: "wind", method: methodRetained, reason: crossing},
		"still there, as another's": {volume: "live", owner: "solar", method: methodExisting, reason: crossing},
		"cloned from a snapshot":    {volume: "live", owner: "solar", info: backup.VolumeInfo{BackupMethod: backup.NativeSnapshot}, method: methodNativeSnapshot},
		"copied as files":           {volume: "live", owner: "wind", info: backup.VolumeInfo{BackupMethod: backup.PodVolumeBackup}, method: methodFileSystem},
		"a CSI snapshot":            {volume: "live", owner: "wind", info: backup.VolumeInfo{BackupMethod: backup.CSISnapshot}, method: methodCSISnapshot},
		"moved": {
			volume: "live", owner: "wind", info: backup.VolumeInfo{BackupMethod: backup.CSISnapshot, SnapshotDataMoved: true},
			method: methodDataMover, reason: reviewv1.ReasonVolumeNotGranted,
		},
	} {
		p := newPredictor(t)
		claim := parse(t, kinds.PersistentVolumeClaim, "{metadata: {namespace: old, name: data}, spec: {volumeName: '"+test.volume+"'}}").(*corev1.PersistentVolumeClaim)
		volume := parse(t, kinds.PersistentVolume, "{metadata: {labels: {capsule.clastix.io/tenant: '"+test.owner+"'}}, spec: {claimRef: {namespace: old, name: data, uid: old}}}").(*corev1.PersistentVolume)
		volume.Name, volume.Spec.PersistentVolumeReclaimPolicy = test.volume, test.reclaim
		got := p.Judge(t.Context(), Item{p.prepare(claim, test.info, nil), volume, test.info.BackupMethod})
		if got.Err != nil || got.Method != test.method || got.Reason != test.reason || got.Allowed != (test.reason == "") || (got.Fix != "") != (test.method == methodDataMover) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

type unreadable struct{ ask.Cluster }

func (unreadable) Get(context.Context, *kinds.Kind, string, string) (engine.Object, error) {
	return nil, errors.New("timed out")
}

func TestOnlyAClaimThatWasReadExists(t *testing.T) {
	p, item := newPredictor(t), Item{Object: parse(t, kinds.PersistentVolumeClaim, "metadata: {namespace: old, name: present}")}
	if got := p.Judge(t.Context(), item); !got.Exists || !got.Allowed {
		t.Errorf("a stored claim: %+v", got)
	}
	p.Cluster = unreadable{p.Cluster}
	if got := p.Judge(t.Context(), item); got.Exists || got.Allowed || len(got.Notes) > 0 || !strings.Contains(got.Err.Error(), "timed out") {
		t.Errorf("after a failed read: %+v", got)
	}
}
