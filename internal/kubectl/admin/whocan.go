package admin

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Usable are the kinds of object that a claim can use.
var Usable = []*kinds.Kind{kinds.PersistentVolume, kinds.StorageClass, kinds.VolumeAttributesClass, kinds.DeviceClass}

// WhoCan lists the Tenants' namespaces that may use a volume or a class, whoever asks there.
func (a *Admin) WhoCan(ctx context.Context, kind *kinds.Kind, name string) (*report.Report, error) {
	s, err := a.read(ctx, kind)
	if err != nil {
		return nil, err
	}
	thing := s.find(kind, name)
	if thing == nil {
		return nil, fmt.Errorf("there is no %s %q", kind.Name, name)
	}
	volume, isVolume := thing.(*corev1.PersistentVolume)
	if isVolume && volume.Spec.ClaimRef != nil {
		if err := a.addTo(ctx, s, []ask.Scope{{Kind: kinds.PersistentVolumeClaim, Namespace: volume.Spec.ClaimRef.Namespace}}); err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
	}
	w, r, outside := a.worldOf(s), &report.Report{}, 0
	for _, namespace := range s[kinds.Namespace] {
		access, err := w.AccessTo(ctx, namespace.GetName(), thing)
		switch {
		case err != nil:
			return nil, err
		case access.Reach == engine.Never:
		case access.Tenant == "":
			outside++
		default:
			result := resultFor(access)
			result.Kind, result.Name, result.Owner = kinds.Namespace.Name, namespace.GetName(), "Tenant/"+access.Tenant
			r.Results = append(r.Results, result)
		}
	}
	r.Headline = fmt.Sprintf("%s may use %s %s", report.Count(len(r.Results), "namespace of a Tenant", "namespaces of Tenants"), kind.Name, name)
	if outside > 0 {
		r.Note("%s in no Tenant may use it, since no policy applies there", report.Count(outside, "namespace", "namespaces"))
	}
	if isVolume {
		return r, w.noteBinding(ctx, volume, r)
	}
	return r, nil
}

func resultFor(access engine.Access) (result report.Result) {
	result.Conclude(reviewv1.Verdict{Decision: reviewv1.Decision{Allowed: true, Rule: access.Rule}, Tenant: access.Tenant}, nil)
	if access.Reach == engine.Sometimes {
		result.Outcome = report.Limited
	}
	for _, limit := range access.Limits {
		verb := "denies"
		if limit.Action == tenant.ActionAllow {
			verb = "allows"
		}
		result.Note("%s %s if %s", limit.Describe(), verb, limit.When)
	}
	return result
}

// noteBinding adds what the right to name a volume does not tell.
func (w world) noteBinding(ctx context.Context, volume *corev1.PersistentVolume, r *report.Report) error {
	if ref := engine.WithoutHold(volume).Spec.ClaimRef; ref != nil {
		r.Note("its claimRef names %s/%s, so no other claim gets it until that changes", ref.Namespace, ref.Name)
	}
	open, err := w.isOpenToAll(ctx, volume)
	if open {
		r.Note("it has no tenant label and is in no pool, so Kubernetes may give it to a claim that does not name it, in any namespace")
	}
	return err
}

func (w world) isOpenToAll(ctx context.Context, volume *corev1.PersistentVolume) (bool, error) {
	audit, err := w.AuditVolume(ctx, engine.WithoutHold(volume))
	return audit.Fault == engine.FaultOpenToBinding && !audit.Restricted && !metav1.HasLabel(volume.ObjectMeta, tenant.Label), err
}
