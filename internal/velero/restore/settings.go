package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/velero/backup"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// classMapping reads the ConfigMap of Velero's change-storage-class action.
func (p *Predictor) classMapping(ctx context.Context) (map[string]string, error) {
	all, err := p.Cluster.List(ctx, kinds.ConfigMap, p.VeleroNamespace)
	all = slices.DeleteFunc(all, func(o engine.Object) bool {
		_, isConfig := o.GetLabels()["velero.io/plugin-config"]
		return !isConfig || o.GetLabels()["velero.io/change-storage-class"] != "RestoreItemAction"
	})
	switch len(all) {
	case 0:
		return nil, err
	case 1:
		return all[0].(*corev1.ConfigMap).Data, nil
	default:
		return nil, errors.New("there is more than one change-storage-class ConfigMap, so Velero would fail every claim; keep one")
	}
}

func mapClass(claim *corev1.PersistentVolumeClaim, mapping map[string]string) {
	if class := claim.Spec.StorageClassName; class != nil && *class != "" {
		*class = cmp.Or(mapping[*class], *class)
	}
}

func (p *Predictor) requireClass(ctx context.Context, name string, result *Judgement) {
	exists, err := p.classExists(ctx, kinds.StorageClass, name)
	if exists {
		return
	}
	result.Fix, result.Notes, result.Err = "", nil, err
	result.Answer = claims.Answer{}
	result.Decision = reviewv1.Decision{
		Reason:  reasonMappedClassNotFound,
		Message: fmt.Sprintf("Velero maps the class to %q, which does not exist, and so fails the claim; create it, or correct the ConfigMap", name),
	}
}

// hasCSIFeature reads the server's flags. If it cannot, a backup with CSI snapshots shows that the feature is in use.
func (p *Predictor) hasCSIFeature(ctx context.Context, b *backup.Backup) bool {
	stored, _ := p.Cluster.Get(ctx, kinds.Deployment, p.VeleroNamespace, "velero")
	server, found := stored.(*appsv1.Deployment)
	if !found {
		return b.Volumes.HasCSISnapshots()
	}
	return slices.ContainsFunc(server.Spec.Template.Spec.Containers, func(container corev1.Container) bool {
		return strings.Contains(strings.Join(container.Args, " "), "EnableCSI")
	})
}
