package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Audit reports what is wrong with the ownership of the cluster's volumes. It asks no review, so
// it works before claimcheck is installed.
func (a *Asker) Audit(ctx context.Context) (*report.Report, error) {
	lists, err := a.list(ctx, ask.Scope{Kind: kinds.PersistentVolume}, ask.Scope{Kind: kinds.PersistentVolumeClaim},
		ask.Scope{Kind: kinds.Namespace}, ask.Scope{Kind: kinds.Tenant})
	if err != nil {
		return nil, err
	}
	volumes, stored, namespaces, tenants := lists[0], lists[1], lists[2], lists[3]
	if len(namespaces) == 0 {
		return nil, errors.New("the state holds no Namespace; an audit needs pv,pvc,namespaces,tenants from all namespaces")
	}
	state := &memory.Objects{}
	for _, object := range slices.Concat(stored, namespaces, tenants) {
		state.Add(object)
	}

	e := engine.New(state.Over(nil), engine.DefaultOptions())
	r := &report.Report{Headline: report.Count(len(volumes), "volume", "volumes")}
	for _, object := range volumes {
		volume := object.(*corev1.PersistentVolume)
		audit, err := e.AuditVolume(ctx, volume)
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
	result := report.Result{Kind: kinds.PersistentVolume.Name, Name: volume.Name, Outcome: report.Fault}
	result.Reason = reviewv1.Reason(audit.Fault)
	result.Fix = fmt.Sprintf("kubectl label pv %s %s=%s --overwrite", shellWord(volume.Name), tenant.Label, cmp.Or(shellWord(audit.Owner), "TENANT"))
	reserve := fmt.Sprintf(`kubectl patch pv %s -p '{"spec":{"claimRef":{"namespace":"NAMESPACE","name":"NEXT-CLAIM","uid":null}}}'`, shellWord(volume.Name))
	label, labelled := volume.Labels[tenant.Label]
	ref := cmp.Or(volume.Spec.ClaimRef, &corev1.ObjectReference{})
	switch claim := ref.Namespace + "/" + ref.Name; {
	case audit.Fault == engine.FaultHeld:
		result.Message = "claimcheck hides it from a waiting claim that may not have it, and lifts this hold when that claim is served or a rightful one comes; " +
			"lift it yourself only if claimcheck no longer enforces"
		result.Fix = fmt.Sprintf(`kubectl patch pv %s -p '{"spec":{"claimRef":null}}'`, shellWord(volume.Name))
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
		result.Message, result.Fix = "it has no claimRef, so the binder offers it to other Tenants' claims, and only the binding guard keeps it from them", reserve
	case audit.Restricted:
		result.Message, result.Fix = "it has neither a tenant label nor a claimRef; since a rule selects it or it has been used, "+
			"the binding guard keeps it from Tenants' claims that have no right to it, but not from claims outside all Tenants", reserve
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
