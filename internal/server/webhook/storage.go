package webhook

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

var tenantLabelPointer = "/metadata/labels/" + strings.ReplaceAll(tenant.Label, "/", "~1")

func (w *webhooks) volumeClaim(ctx context.Context, s stage, r *request[*corev1.PersistentVolumeClaim]) (answer, error) {
	result, err := w.Engine.Storage(ctx, s.runs, engine.StorageRequest{
		Request: r.forEngine(), Claim: r.Object, Old: r.OldObject,
		ClassFilledIn: s.runs&engine.Mutate != 0 && classFilledIn(r.Object),
	})
	a := answer{Verdict: result.Verdict}
	if mutated := result.Claim; mutated != nil {
		// The engine leaves the pointers of unchanged fields as they were.
		if mutated.Spec.Selector != r.Object.Spec.Selector {
			a.patch = append(a.patch, operation{"add", "/spec/selector", mutated.Spec.Selector})
		}
		if mutated.Spec.StorageClassName != r.Object.Spec.StorageClassName {
			a.patch = append(a.patch, operation{"add", "/spec/storageClassName", mutated.Spec.StorageClassName})
		}
	}
	return a, err
}

// classFilledIn tells the cluster's default from the caller's choice: kube-apiserver records the
// caller's fields before it fills in the default.
func classFilledIn(claim *corev1.PersistentVolumeClaim) bool {
	return len(claim.ManagedFields) > 0 && !slices.ContainsFunc(claim.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		var fields struct {
			Spec struct {
				Class *struct{} `json:"f:storageClassName"`
			} `json:"f:spec"`
		}
		return entry.FieldsV1 != nil && json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) == nil && fields.Spec.Class != nil
	})
}

func (w *webhooks) volume(ctx context.Context, s stage, r *request[*corev1.PersistentVolume]) (answer, error) {
	if r.Operation == admissionv1.Create {
		return answer{Verdict: allowed}, nil
	}
	result, err := w.Confirmed.Binding(ctx, s.runs, r.UserInfo, r.Object, r.OldObject)
	a := answer{Verdict: result.Verdict}
	switch {
	case err != nil:
	case result.Warning != "" && s.runs&engine.Validate != 0:
		a.warnings = []string{result.Warning}
	case result.Relabel != nil && *result.Relabel == "":
		a.patch = []operation{{Op: "remove", Path: tenantLabelPointer}}
	case result.Relabel != nil:
		a.patch = []operation{{"replace", tenantLabelPointer, *result.Relabel}}
	case !result.Allowed && !r.DryRun && !s.observes:
		w.BindingRefused(r.Object.Spec.ClaimRef, result.Tenant)
	}
	return a, err
}
