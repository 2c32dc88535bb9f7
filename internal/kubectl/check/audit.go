package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Audit reports what is wrong with the ownership of the cluster's volumes. It asks no review, so
// it works before claimcheck is installed.
func (a *Asker) Audit(ctx context.Context) (*report.Report, error) {
	lists, err := a.list(ctx, ask.Scope{Kind: manifest.PersistentVolume}, ask.Scope{Kind: manifest.PersistentVolumeClaim},
		ask.Scope{Kind: manifest.Namespace}, ask.Scope{Kind: manifest.Tenant})
	if err != nil {
		return nil, err
	}
	volumes, stored, namespaces, tenants := lists[0], lists[1], lists[2], lists[3]
	if len(namespaces) == 0 {
		return nil, errors.New("the state holds no Namespace; an audit needs pv,pvc,namespaces,tenants from all namespaces")
	}
	state, claims := &memory.Objects{}, map[types.NamespacedName]*corev1.PersistentVolumeClaim{}
	for _, object := range append(namespaces, tenants...) {
		state.Add(object)
	}
	for _, claim := range stored {
		claims[types.NamespacedName{Namespace: claim.GetNamespace(), Name: claim.GetName()}] = claim.(*corev1.PersistentVolumeClaim)
	}
	readClaim := func(_ context.Context, namespace, name string) (*corev1.PersistentVolumeClaim, error) {
		return claims[types.NamespacedName{Namespace: namespace, Name: name}], nil
	}

	e := engine.New(state.Over(nil), engine.DefaultOptions())
	r := &report.Report{Headline: report.Count(len(volumes), "volume", "volumes")}
	for _, object := range volumes {
		volume := object.(*corev1.PersistentVolume)
		audit, err := e.AuditVolume(ctx, volume, readClaim)
		if err != nil {
			return nil, err
		}
		if audit.Fault != "" {
			r.Results = append(r.Results, describeFault(volume, audit))
		}
	}
	if len(r.Results) == 0 {
		r.Headline += ", no faults"
	}
	return r, nil
}

// describeFault leaves in capitals what only a person can know.
func describeFault(volume *corev1.PersistentVolume, audit engine.VolumeAudit) report.Result {
	result := report.Result{Kind: manifest.PersistentVolume.Name, Name: volume.Name, Outcome: report.Fault}
	result.Reason = reviewv1.Reason(audit.Fault)
	result.Fix = fmt.Sprintf("kubectl label pv %s %s=%s --overwrite", shellWord(volume.Name), tenant.Label, cmp.Or(shellWord(audit.Owner), "TENANT"))
	reserve := fmt.Sprintf(`kubectl patch pv %s -p '{"spec":{"claimRef":{"namespace":"NAMESPACE","name":"NEXT-CLAIM","uid":null}}}'`, shellWord(volume.Name))
	label, labelled := volume.Labels[tenant.Label]
	ref := cmp.Or(volume.Spec.ClaimRef, &corev1.ObjectReference{})
	switch claim := ref.Namespace + "/" + ref.Name; {
	case audit.Fault == engine.FaultEmptyLabel:
		result.Message = "its tenant label is empty, so no claim can use it"
	case audit.Fault == engine.FaultMissingTenant:
		result.Message = fmt.Sprintf("its label names Tenant %q, which does not exist", label)
	case audit.Fault == engine.FaultUnlabelled:
		result.Message = fmt.Sprintf("it holds the data of claim %s, and has no tenant label to keep it from others once it is released", claim)
	case audit.Fault == engine.FaultContradictsClaim && audit.Owner != "":
		result.Message = fmt.Sprintf("its label names Tenant %q, but it is Bound to claim %s of Tenant %q", label, claim, audit.Owner)
	case audit.Fault == engine.FaultContradictsClaim:
		result.Message = fmt.Sprintf("its label names Tenant %q, but its claimRef names %s, outside that Tenant", label, claim)
		if volume.Status.Phase != corev1.VolumeBound {
			result.Fix = reserve
		}
	case labelled:
		result.Message, result.Fix = "it has no claimRef, so the binder offers it to other Tenants' claims, which the binding guard then holds up", reserve
	default:
		result.Message, result.Fix = "it has neither a tenant label nor a claimRef, so any claim that fits gets it, with whatever it holds", reserve
	}
	return result
}

// shellWord quotes what no real object is named, but a file could hold.
func shellWord(name string) string {
	if name == "" || len(validation.IsDNS1123Subdomain(name)) == 0 {
		return name
	}
	return "'" + strings.ReplaceAll(report.Printable(name), "'", `'\''`) + "'"
}
