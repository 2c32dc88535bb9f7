package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	velerov1 "github.com/vmware-tanzu/velero/pkg/apis/velero/v1"
	"github.com/vmware-tanzu/velero/pkg/label"
	"github.com/vmware-tanzu/velero/pkg/plugin/velero"
	itemaction "github.com/vmware-tanzu/velero/pkg/plugin/velero/restoreitemaction/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	"github.com/claimcheck/claimcheck/internal/velero/backup"
	"github.com/claimcheck/claimcheck/internal/velero/restore"
)

// A recovery must not hang on advice: after waiting once in vain, the plugin rests, and lets items through.
const (
	patience   = 5 * time.Second
	retryPause = 500 * time.Millisecond
	restPeriod = time.Minute
)

type action struct {
	log     logrus.FieldLogger
	connect func(*velerov1.Restore) (*connection, error)

	lock    sync.Mutex
	current *run
}

// Velero takes the action as "any", so only this holds it to the interface.
var _ itemaction.RestoreItemAction = (*action)(nil)

// run is what is kept for the length of one restore.
type run struct {
	uid       types.UID
	created   time.Time
	predictor restore.Predictor
	warnOnly  bool
	volumes   func() (*backup.Volumes, error)

	outage     error
	restsUntil time.Time
}

func (a *action) AppliesTo() (velero.ResourceSelector, error) {
	var selector velero.ResourceSelector
	for _, kind := range manifest.ClaimKinds() {
		selector.IncludedResources = append(selector.IncludedResources, kind.GroupResource())
	}
	return selector, nil
}

// Execute fails an item only for a verdict. Admission still guards whatever it lets through.
func (a *action) Execute(input *velero.RestoreItemActionExecuteInput) (*velero.RestoreItemActionExecuteOutput, error) {
	a.lock.Lock()
	defer a.lock.Unlock()
	result, err := a.judge(input)
	switch {
	case err != nil:
		a.log.Warnf("claimcheck could not be asked about an item, which goes on unchecked: %v", err)
	case !result.Allowed:
		refusal := strings.Join(append([]string{
			fmt.Sprintf("claimcheck would deny %s %s/%s (%s): %s", result.Kind, result.Namespace, result.Name, result.Reason, result.Message),
		}, result.Notes...), "; ")
		if !a.current.warnOnly {
			return nil, errors.New(refusal)
		}
		a.log.Warn(refusal)
	}
	return velero.NewRestoreItemActionExecuteOutput(input.Item), nil
}

func (a *action) judge(input *velero.RestoreItemActionExecuteInput) (result report.Result, _ error) {
	s, err := a.runFor(input.Restore)
	if err != nil {
		return result, err
	}
	if time.Now().Before(s.restsUntil) {
		return result, s.outage
	}
	item, err := s.itemOf(input.Item)
	if err != nil {
		return result, err
	}
	if wait.PollUntilContextTimeout(context.Background(), retryPause, patience, true, func(ctx context.Context) (bool, error) {
		result = s.predictor.Judge(ctx, item)
		return result.Outcome != report.Unknown, nil
	}) != nil {
		s.outage, s.restsUntil = errors.New(result.Message), time.Now().Add(restPeriod)
		return result, s.outage
	}
	return result, nil
}

func (a *action) runFor(r *velerov1.Restore) (*run, error) {
	if a.current != nil && a.current.uid == r.UID {
		return a.current, nil
	}
	connected, err := a.connect(r)
	if err != nil {
		return nil, err
	}
	mode, err := connected.mode()
	if err == nil && mode != "" && mode != "enforce" && mode != "warn" {
		err = fmt.Errorf("mode is %q, but must be enforce or warn", mode)
	}
	if err != nil {
		a.log.Warnf("the ConfigMap of %s cannot be used, so the mode is enforce: %v", pluginName, err)
	}
	a.current = &run{
		uid: r.UID, created: r.CreationTimestamp.Time, warnOnly: mode == "warn",
		predictor: restore.Predictor{Cluster: connected.cluster, Options: restore.Options{
			Name: r.Name, BackupName: r.Spec.BackupName, VeleroNamespace: r.Namespace, NamespaceMapping: r.Spec.NamespaceMapping,
			ClusterResources: r.Spec.IncludeClusterResources,
		}},
		volumes: sync.OnceValues(func() (*backup.Volumes, error) {
			ctx, cancel := context.WithTimeout(context.Background(), 3*patience)
			defer cancel()
			return connected.volumes(ctx)
		}),
	}
	return a.current, nil
}

// itemOf adds what a plugin is not told: whether Velero will keep, clear or change spec.volumeName.
func (s *run) itemOf(given runtime.Unstructured) (item restore.Item, _ error) {
	kind := manifest.KindOf(given)
	if version := given.GetObjectKind().GroupVersionKind().GroupVersion().String(); kind == nil || !slices.Contains(kind.APIVersions, version) {
		return item, fmt.Errorf("the API version %q is not known", version)
	}
	item.Object = kind.New()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(given.UnstructuredContent(), item.Object); err != nil {
		return item, err
	}
	claim, ok := item.Object.(*corev1.PersistentVolumeClaim)
	if !ok || claim.Spec.VolumeName == "" || !s.predictor.RestoresVolumes() || s.hasRestored(claim.Spec.VolumeName) {
		return item, nil
	}
	volumes, err := s.volumes()
	if err != nil {
		return item, fmt.Errorf("reading how the backup's volumes were saved: %w", err)
	}
	info := volumes.Info(claim)
	if info.PVName == "" {
		return item, fmt.Errorf("the backup does not say how volume %q was saved", claim.Spec.VolumeName)
	}
	item.BackupMethod, item.Volume = info.BackupMethod, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: info.PVName, Labels: info.PVInfo.Labels},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeReclaimPolicy: info.PVInfo.ReclaimPolicy,
			ClaimRef:                      &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name},
		},
	}
	return item, nil
}

// hasRestored reports whether this restore has just made the volume, whose name the claim then keeps.
func (s *run) hasRestored(volumeName string) bool {
	volume, _ := s.predictor.Cluster.Get(context.Background(), manifest.PersistentVolume, "", volumeName) // The backup can tell too.
	return volume != nil && volume.GetLabels()[velerov1.RestoreNameLabel] == label.GetValidName(s.predictor.Name) &&
		!volume.GetCreationTimestamp().Time.Before(s.created)
}
