package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Audit reports what is wrong with the ownership of the cluster's volumes: all, or those that concern
// the namespace. It also returns the changes that mend the faults which need no judgement.
func (a *Admin) Audit(ctx context.Context, namespace string) (*report.Report, []Change, error) {
	s, err := a.read(ctx, kinds.PersistentVolume, kinds.PersistentVolumeClaim)
	if err != nil {
		return nil, nil, err
	}
	volumes := s[kinds.PersistentVolume]
	if namespace != "" {
		volumes = slices.DeleteFunc(slices.Clone(volumes), func(volume engine.Object) bool { return !s.concerns(volume.(*corev1.PersistentVolume), namespace) })
		if len(volumes) == 0 && s.find(kinds.Namespace, namespace) == nil {
			return nil, nil, fmt.Errorf("there is no namespace %q, and no volume names it", namespace)
		}
	}
	w := a.worldOf(s)
	r := &report.Report{Headline: report.Count(len(volumes), "volume", "volumes"), Totals: map[reviewv1.Reason]int{}}
	var changes []Change
	for _, object := range volumes {
		volume := object.(*corev1.PersistentVolume)
		audit, err := w.AuditVolume(ctx, volume)
		if err != nil {
			return nil, nil, err
		}
		if audit.Fault == "" {
			continue
		}
		r.Results = append(r.Results, describeFault(volume, audit))
		r.Totals[reviewv1.Reason(audit.Fault)]++
		// A label that contradicts its claim may be the only trace of a wrong binding, so a person must look at it.
		if audit.Fault == engine.FaultUnlabelled && audit.Owner != "" {
			labelled := volume.DeepCopy()
			metav1.SetMetaDataLabel(&labelled.ObjectMeta, tenant.Label, audit.Owner)
			changes = append(changes, Change{volume, labelled, fmt.Sprintf("give it the label of Tenant %q", audit.Owner)})
		}
	}
	if len(r.Results) == 0 {
		r.Headline += ", no faults"
	}
	return r, changes, nil
}

// concerns is true for a volume whose claimRef names the namespace, and for a free one of its Tenant.
func (s snapshot) concerns(volume *corev1.PersistentVolume, namespace string) bool {
	if ref := engine.WithoutHold(volume).Spec.ClaimRef; ref != nil {
		return ref.Namespace == namespace
	}
	stored, owner := s.find(kinds.Namespace, namespace), volume.Labels[tenant.Label]
	return stored != nil && owner != "" && owner == stored.GetLabels()[tenant.Label]
}

// Fix makes the changes, and notes in the audit's report what became of each.
func (a *Admin) Fix(ctx context.Context, audit *report.Report, changes []Change) {
	made := map[string]report.Result{}
	for _, result := range a.Make(ctx, changes) {
		made[result.Name] = result
	}
	for i, fault := range audit.Results {
		if result, wasTried := made[fault.Name]; wasTried && result.Outcome != report.Planned {
			result.Reason = fault.Reason
			audit.Results[i] = result
		}
	}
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
		result.Message, result.Fix = "it has no claimRef, so the binder offers it to other Tenants' claims, and only claimcheck's webhook keeps it from them", reserve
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
