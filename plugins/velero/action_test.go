package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	logtest "github.com/sirupsen/logrus/hooks/test"
	velerov1 "github.com/vmware-tanzu/velero/pkg/apis/velero/v1"
	"github.com/vmware-tanzu/velero/pkg/plugin/velero"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/velero/backup"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
	"github.com/claimcheck/claimcheck/test/kit"
)

// The rule is the one for OADP's NonAdminRestore, whose restore names start with the namespace.
const state = `
apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata: {name: solar}
spec:
  rules:
  - enforce:
      action: allow
      conditions:
      - expression: volume.spec.claimRef.namespace == 'openshift-adp' && volume.spec.claimRef.name.startsWith(object.metadata.namespace + '-')
      storage: {volumes: [{selector: {}}]}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {capsule.clastix.io/tenant: solar}}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: theirs, labels: {capsule.clastix.io/tenant: wind}}}`

const dataMover = "{selector: {matchLabels: {velero.io/dynamic-pv-restore: shop.data.abcde}}}"

func offline(t *testing.T) ask.Cluster {
	documents, problems := manifest.Parse("state", []byte(state))
	objects, undecoded := manifest.Objects(documents, manifest.DescribesCluster)
	kit.Must(t, append(problems, undecoded...).Err())
	return ask.Offline(manifest.Unlocated(objects), engine.DefaultOptions())
}

// newExecutor returns a function that runs the action on a claim, and gives its error and its log.
func newExecutor(t *testing.T, cluster ask.Cluster, mode string, info *backup.VolumeInfo) func(restoreName, spec string) (failure, logged string) {
	logger, hook := logtest.NewNullLogger()
	a := &action{log: logger, connect: func(*velerov1.Restore) (*connection, error) {
		return &connection{cluster: cluster, mode: func() (string, error) { return mode, nil }, volumes: func(context.Context) (*backup.Volumes, error) {
			if info == nil {
				return nil, errors.New("the bucket is away")
			}
			return &backup.Volumes{ByName: map[string]*backup.VolumeInfo{info.PVName: info}}, nil
		}}, nil
	}}
	return func(restoreName, spec string) (failure, logged string) {
		hook.Reset()
		item := kit.Parse[unstructured.Unstructured](t, "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: source}, spec: "+spec+"}")
		output, err := a.Execute(&velero.RestoreItemActionExecuteInput{Item: item, Restore: &velerov1.Restore{
			ObjectMeta: metav1.ObjectMeta{Namespace: "openshift-adp", Name: restoreName},
			Spec:       velerov1.RestoreSpec{NamespaceMapping: map[string]string{"source": "shop"}},
		}})
		if err != nil {
			failure = err.Error()
		} else if output.UpdatedItem != item || output.SkipRestore {
			t.Errorf("the item was changed or skipped: %+v", output)
		}
		for _, entry := range hook.AllEntries() {
			logged += entry.Message
		}
		return failure, logged
	}
}

func saved(method, policy string) *backup.VolumeInfo {
	info := &backup.VolumeInfo{PVName: "theirs", BackupMethod: method}
	info.PVInfo.ReclaimPolicy = corev1.PersistentVolumeReclaimPolicy(policy)
	return info
}

func TestVerdicts(t *testing.T) {
	const named = "{volumeName: theirs}"
	for name, test := range map[string]struct {
		mode, restore, spec string
		info                *backup.VolumeInfo
		failure, logged     string
	}{
		"a NonAdminRestore's hand-off":  {restore: "shop-nightly-7f3a", spec: dataMover},
		"another restore's hand-off":    {restore: "nightly", spec: dataMover, failure: "shop/data (VolumeNotGranted)"},
		"warn only":                     {mode: "warn", restore: "nightly", spec: dataMover, logged: "VolumeNotGranted"},
		"a misspelt mode":               {mode: "Warn", restore: "nightly", spec: dataMover, failure: "VolumeNotGranted", logged: "must be enforce or warn"},
		"a retained volume that exists": {spec: named, info: saved("", "Retain"), failure: "CrossTenantVolume"},
		"a volume to provision anew":    {spec: named, info: saved("", "Delete")},
		"a file-system backup":          {spec: named, info: saved(backup.PodVolumeBackup, "Retain")},
		"a snapshot that gets a clone":  {spec: named, info: saved(backup.NativeSnapshot, "Delete")},
		"the backup cannot be read":     {spec: named, logged: "the bucket is away"},
		"the backup lacks a volumeinfo": {spec: "{volumeName: other}", info: saved("", "Retain"), logged: "does not say"},
	} {
		t.Run(name, func(t *testing.T) {
			failure, logged := newExecutor(t, offline(t), test.mode, test.info)(cmp.Or(test.restore, "nightly"), test.spec)
			if (failure == "") != (test.failure == "") || (logged == "") != (test.logged == "") {
				t.Errorf("failed with %q, and logged %q", failure, logged)
			}
			kit.Contains(t, failure, test.failure)
			kit.Contains(t, logged, test.logged)
			kit.Lacks(t, failure+logged, "wind")
		})
	}
}

type flaky struct {
	ask.Cluster
	failure         error
	failures, calls int
}

func (f *flaky) Review(ctx context.Context, kind claims.Review, review reviewv1.Review) (reviewv1.Review, error) {
	// The data mover's temporary claim is asked about at the same time, in Velero's namespace.
	if review.GetNamespace() != "shop" {
		return f.Cluster.Review(ctx, kind, review)
	}
	f.calls++
	if f.calls <= f.failures {
		return nil, fmt.Errorf("asking: %w", cmp.Or(f.failure, errors.New("unavailable")))
	}
	return f.Cluster.Review(ctx, kind, review)
}

func TestOneItemsErrorIsNoOutage(t *testing.T) {
	for _, refusal := range []error{
		apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("not here")), apierrors.NewInvalid(schema.GroupKind{}, "", nil),
		apierrors.NewBadRequest("malformed"), apierrors.NewRequestEntityTooLargeError("large"),
	} {
		execute := newExecutor(t, &flaky{Cluster: offline(t), failure: refusal, failures: 1}, "", nil)
		_, logged := execute("nightly", dataMover)
		kit.Contains(t, logged, "goes on unchecked", refusal.Error())
		failure, _ := execute("nightly", dataMover)
		kit.Contains(t, failure, "VolumeNotGranted")
	}
}

func TestOutage(t *testing.T) {
	failure, _ := newExecutor(t, &flaky{Cluster: offline(t), failures: 2}, "", nil)("nightly", dataMover)
	kit.Contains(t, failure, "VolumeNotGranted")

	down := &flaky{Cluster: offline(t), failures: 1000}
	execute := newExecutor(t, down, "", nil)
	execute("nightly", dataMover)
	asked := down.calls
	if failure, logged := execute("nightly", dataMover); failure != "" || !strings.Contains(logged, "goes on unchecked") || down.calls != asked {
		t.Errorf("the second item failed with %q, logged %q, and asked %d times", failure, logged, down.calls-asked)
	}
}

func TestOutlooksAndWorkloadsOnlyWarn(t *testing.T) {
	logger, hook := logtest.NewNullLogger()
	a := &action{log: logger, connect: func(*velerov1.Restore) (*connection, error) {
		return &connection{cluster: offline(t), mode: func() (string, error) { return "", nil }}, nil
	}}
	for text, want := range map[string]string{
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a, namespace: shop}, spec: {storageClassName: gone}}": "shop/a would stay Pending (ClassNotFound)",
		`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: shop}, spec: {volumeClaimTemplates: [{metadata: {name: data},
  spec: {volumeName: theirs, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}`: "shop/data-db-0 of StatefulSet/db would be denied (CrossTenantVolume)",
	} {
		item := kit.Parse[unstructured.Unstructured](t, text)
		_, err := a.Execute(&velero.RestoreItemActionExecuteInput{Item: item, ItemFromBackup: item, Restore: &velerov1.Restore{}})
		kit.Must(t, err)
		kit.Contains(t, hook.LastEntry().Message, want)
	}
}

// impatient gives up once the question's time is over, as a real client does.
type impatient struct{ ask.Cluster }

func (c impatient) Review(ctx context.Context, kind claims.Review, review reviewv1.Review) (reviewv1.Review, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return c.Cluster.Review(ctx, kind, review)
}

func TestASlowDownloadIsNoOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logger, _ := logtest.NewNullLogger()
		slowly := func(context.Context) (*backup.Volumes, error) {
			time.Sleep(2 * patience)
			return &backup.Volumes{ByName: map[string]*backup.VolumeInfo{"theirs": saved("", "Retain")}}, nil
		}
		a := &action{log: logger, connect: func(*velerov1.Restore) (*connection, error) {
			return &connection{cluster: impatient{offline(t)}, mode: func() (string, error) { return "", nil }, volumes: slowly}, nil
		}}
		item := kit.Parse[unstructured.Unstructured](t, "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a, namespace: shop}, spec: {volumeName: theirs}}")
		_, err := a.Execute(&velero.RestoreItemActionExecuteInput{Item: item, Restore: &velerov1.Restore{}})
		kit.Contains(t, fmt.Sprint(err), "CrossTenantVolume")
	})
}

func TestAWorkloadsErrorIsNoOutage(t *testing.T) {
	logger, _ := logtest.NewNullLogger()
	cluster := &flaky{Cluster: offline(t), failure: apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("not here")), failures: 1000}
	a := &action{log: logger, connect: func(*velerov1.Restore) (*connection, error) {
		return &connection{cluster: cluster, mode: func() (string, error) { return "", nil }}, nil
	}}
	item := kit.Parse[unstructured.Unstructured](t, "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: shop}, spec: {volumeClaimTemplates: [{metadata: {name: data}}]}}")
	_, err := a.Execute(&velero.RestoreItemActionExecuteInput{Item: item, ItemFromBackup: item, Restore: &velerov1.Restore{}})
	if err != nil || cluster.calls != 1 || a.current.outage != nil {
		t.Errorf("got %v after %d questions, and the outage %v", err, cluster.calls, a.current.outage)
	}
}
