package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	velerov1 "github.com/vmware-tanzu/velero/pkg/apis/velero/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/claimcheck/claimcheck/internal/forecast/makers"
	"github.com/claimcheck/claimcheck/internal/velero/backup"
	"github.com/claimcheck/claimcheck/internal/velero/restore"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// run is what is kept for the length of one restore.
type run struct {
	uid       types.UID
	created   time.Time
	predictor restore.Predictor
	warnOnly  bool
	makers    *makers.Table
	volumes   func() (*backup.Volumes, error)
	// downloads counts those that have been made.
	downloads int

	outage     error
	restsUntil time.Time
}

func (a *action) runFor(asked *velerov1.Restore) (*run, error) {
	if a.current != nil && a.current.uid == asked.UID {
		return a.current, nil
	}
	connected, err := a.connect(asked)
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
	options, err := optionsOf(asked)
	if err != nil {
		return nil, err
	}
	r := &run{
		uid: asked.UID, created: asked.CreationTimestamp.Time, makers: &makers.Table{}, predictor: restore.Predictor{Cluster: connected.cluster, Options: options},
		// Resource modifiers run after all plugins, and may well mend what is refused.
		warnOnly: mode == "warn" || asked.Spec.ResourceModifier != nil,
	}
	r.volumes = once(r, connected.volumes)
	contents := once(r, func(ctx context.Context) (*restore.Contents, error) {
		b, err := connected.backup(ctx, r.makers)
		if err != nil {
			a.log.Warnf("claimcheck cannot tell which claims the restored Pods use: %v", err)
			return nil, err
		}
		return options.Select(ctx, b, r.makers), nil
	})
	r.predictor.IsUsed = func(claim engine.Object) bool {
		restored, err := contents()
		return err != nil || restored.IsUsed(claim)
	}
	a.current = r
	return r, nil
}

// once downloads at the first call. That takes longer than a question, so it has a time of its own.
func once[T any](r *run, download func(context.Context) (T, error)) func() (T, error) {
	return sync.OnceValues(func() (T, error) {
		r.downloads++
		ctx, cancel := context.WithTimeout(context.Background(), 3*patience)
		defer cancel()
		return download(ctx)
	})
}

func optionsOf(asked *velerov1.Restore) (restore.Options, error) {
	spec := &asked.Spec
	options := restore.Options{
		Name: asked.Name, BackupName: spec.BackupName, VeleroNamespace: asked.Namespace, NamespaceMapping: spec.NamespaceMapping,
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
