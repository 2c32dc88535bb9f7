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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	"github.com/claimcheck/claimcheck/internal/forecast/makers"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/velero/backup"
	"github.com/claimcheck/claimcheck/internal/velero/restore"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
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
	makers    *makers.Table
	volumes   func() (*backup.Volumes, error)

	outage     error
	restsUntil time.Time
}

func (a *action) AppliesTo() (velero.ResourceSelector, error) {
	var selector velero.ResourceSelector
	for _, kind := range append(kinds.WithRole(kinds.Claim, kinds.Workload), (&makers.Table{}).Kinds()...) {
		selector.IncludedResources = append(selector.IncludedResources, kind.GroupResource())
	}
	return selector, nil
}

// Execute fails only a claim, and only for a denial. Admission still guards whatever it lets through.
func (a *action) Execute(input *velero.RestoreItemActionExecuteInput) (*velero.RestoreItemActionExecuteOutput, error) {
	a.lock.Lock()
	defer a.lock.Unlock()
	result, err := a.judge(input)
	switch {
	case err != nil:
		a.log.Warnf("claimcheck could not be asked about an item, which goes on unchecked: %v", err)
	case result.Outlook.Is(reviewv1.Stuck) && result.Allowed:
		a.log.Warnf("claimcheck: %s %s/%s %s", result.Kind, result.Namespace, result.Name, result.Warning())
	case !result.Allowed:
		refusal := strings.Join(append([]string{
			fmt.Sprintf("claimcheck would deny %s %s/%s (%s): %s", result.Kind, result.Namespace, result.Name, result.Reason, result.Message),
		}, result.Notes...), "; ")
		// The temporary claim is made later, when those of other items may have gone.
		if !a.current.warnOnly && !result.OfTemporaryClaim {
			return nil, errors.New(refusal)
		}
		a.log.Warn(refusal)
	}
	return velero.NewRestoreItemActionExecuteOutput(input.Item), nil
}

func (a *action) judge(input *velero.RestoreItemActionExecuteInput) (result restore.Judgement, _ error) {
	s, err := a.runFor(input.Restore)
	if err != nil {
		return result, err
	}
	if time.Now().Before(s.restsUntil) {
		return result, s.outage
	}
	if wait.PollUntilContextTimeout(context.Background(), retryPause, patience, true, func(ctx context.Context) (bool, error) {
		result = s.judge(ctx, input, a.log.Warn)
		return !isOutage(result.Err), nil
	}) != nil {
		s.outage, s.restsUntil = result.Err, time.Now().Add(restPeriod)
	}
	return result, result.Err
}

// itemErrorf is for what asking again cannot mend.
func itemErrorf(format string, args ...any) error {
	return apierrors.NewBadRequest(fmt.Sprintf(format, args...))
}

// isOutage is false for an answer about the one item, such as a missing permission in its namespace
// or a claim that is invalid. The next item may well get a verdict.
func isOutage(err error) bool {
	return err != nil && !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err) && !apierrors.IsRequestEntityTooLargeError(err)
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
	options, err := optionsOf(r)
	if err != nil {
		return nil, err
	}
	s := &run{
		uid: r.UID, created: r.CreationTimestamp.Time, makers: &makers.Table{}, predictor: restore.Predictor{Cluster: connected.cluster, Options: options},
		// Resource modifiers run after all plugins, and may well mend what is refused.
		warnOnly: mode == "warn" || r.Spec.ResourceModifier != nil,
		volumes:  once(connected.volumes),
	}
	contents := once(func(ctx context.Context) (*restore.Contents, error) {
		b, err := connected.backup(ctx, s.makers)
		if err != nil {
			a.log.Warnf("claimcheck cannot tell which claims the restored Pods use: %v", err)
			return nil, err
		}
		return options.Select(ctx, b, s.makers), nil
	})
	s.predictor.IsUsed = func(claim engine.Object) bool {
		restored, err := contents()
		return err != nil || restored.IsUsed(claim)
	}
	a.current = s
	return s, nil
}

// once downloads at the first call. That takes longer than a question, so it has a time of its own.
func once[T any](download func(context.Context) (T, error)) func() (T, error) {
	return sync.OnceValues(func() (T, error) {
		ctx, cancel := context.WithTimeout(context.Background(), 3*patience)
		defer cancel()
		return download(ctx)
	})
}

func optionsOf(r *velerov1.Restore) (restore.Options, error) {
	spec := &r.Spec
	options := restore.Options{
		Name: r.Name, BackupName: spec.BackupName, VeleroNamespace: r.Namespace, NamespaceMapping: spec.NamespaceMapping,
		Namespaces:       restore.Filter{Include: spec.IncludedNamespaces, Exclude: spec.ExcludedNamespaces},
		Resources:        restore.Filter{Include: spec.IncludedResources, Exclude: spec.ExcludedResources},
		ClusterResources: spec.IncludeClusterResources, WithoutSnapshots: !ptr.Deref(spec.RestorePVs, true),
	}
	written := spec.OrLabelSelectors
	if spec.LabelSelector != nil {
		written = []*metav1.LabelSelector{spec.LabelSelector}
	}
	for _, one := range written {
		selector, err := metav1.LabelSelectorAsSelector(one)
		if err != nil {
			return options, err
		}
		options.Selectors = append(options.Selectors, selector)
	}
	return options, nil
}

func (s *run) judge(ctx context.Context, input *velero.RestoreItemActionExecuteInput, warn func(...any)) (result restore.Judgement) {
	if kind := kinds.Named(input.Item.GetObjectKind().GroupVersionKind().Kind); kind == nil || kind.Role != kinds.Claim {
		result.Allowed, result.Err = true, s.warnOfWorkload(ctx, input, warn)
		return result
	}
	item, err := s.itemOf(ctx, input.Item)
	if err != nil {
		return restore.Judgement{Err: err}
	}
	return s.predictor.Judge(ctx, item)
}

// itemOf adds what a plugin is not told: whether Velero will keep, clear or change spec.volumeName.
func (s *run) itemOf(ctx context.Context, given runtime.Unstructured) (item restore.Item, _ error) {
	kind := kinds.Named(given.GetObjectKind().GroupVersionKind().Kind)
	if version := given.GetObjectKind().GroupVersionKind().GroupVersion().String(); kind == nil || !slices.Contains(kind.APIVersions, version) {
		return item, itemErrorf("the API version %q is not known", version)
	}
	item.Object = kind.New()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(given.UnstructuredContent(), item.Object); err != nil {
		return item, itemErrorf("%v", err)
	}
	claim, ok := item.Object.(*corev1.PersistentVolumeClaim)
	if !ok || claim.Spec.VolumeName == "" || !s.predictor.RestoresVolumes() {
		return item, nil
	}
	if restored, err := s.hasRestored(ctx, claim.Spec.VolumeName); restored || err != nil {
		return item, err
	}
	volumes, err := s.volumes()
	if err != nil {
		return item, itemErrorf("reading how the backup's volumes were saved: %v", err)
	}
	info := volumes.Info(claim)
	if info.PVName == "" {
		return item, itemErrorf("the backup does not say how volume %q was saved", claim.Spec.VolumeName)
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
func (s *run) hasRestored(ctx context.Context, volumeName string) (bool, error) {
	volume, err := s.predictor.Cluster.Get(ctx, kinds.PersistentVolume, "", volumeName)
	if volume == nil {
		return false, err
	}
	return volume.GetLabels()[velerov1.RestoreNameLabel] == label.GetValidName(s.predictor.Name) && !volume.GetCreationTimestamp().Time.Before(s.created), nil
}
