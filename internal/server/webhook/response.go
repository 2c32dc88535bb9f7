package webhook

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/claimcheck/claimcheck/internal/server/jsonpatch"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// answer is the engine's result for any kind.
type answer struct {
	reviewv1.Verdict
	// patch has only what changes, so that fields which a newer cluster has survive.
	patch    []jsonpatch.Operation
	warnings []string
	// status, if set, takes the place of the usual 403.
	status *metav1.Status
}

var allowed = reviewv1.Verdict{Decision: reviewv1.Decision{Allowed: true}}

// Kubernetes' types are tagged for encoding/json's meaning of omitempty.
var encoding = json.JoinOptions(jsonv1.OmitEmptyWithLegacySemantics(true), jsontext.AllowInvalidUTF8(true))

func respond(writer http.ResponseWriter, uid types.UID, s stage, a *answer, failure error) error {
	response := admissionv1.AdmissionResponse{UID: uid, Warnings: a.warnings, AuditAnnotations: annotations(a)}
	switch {
	case failure != nil:
		response.Result = &apierrors.NewServiceUnavailable("claimcheck cannot tell, and so refuses: " + failure.Error()).ErrStatus
	case a.status != nil:
		response.Result = a.status
	case !a.Allowed:
		response.Result = &metav1.Status{Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReason(a.Reason), Message: a.Message}
	case len(a.patch) > 0 && !s.observes:
		patch, err := json.Marshal(a.patch, encoding)
		if err != nil {
			return apierrors.NewInternalError(err)
		}
		response.Patch, response.PatchType = patch, new(admissionv1.PatchTypeJSONPatch)
	}
	if refusal := response.Result; refusal != nil && s.observes {
		response.Warnings = append(response.Warnings, fmt.Sprintf("claimcheck only observes here; it would deny this (%s): %s", refusal.Reason, refusal.Message))
		response.Result = nil
	}
	response.Allowed = response.Result == nil
	writer.Header().Set("Content-Type", "application/json")
	return json.MarshalWrite(writer, &admissionv1.AdmissionReview{TypeMeta: reviewType, Response: &response}, encoding)
}

// annotations go to kube-apiserver's audit log.
func annotations(a *answer) map[string]string {
	if a.Reason == "" && a.Rule == nil && len(a.Audits) == 0 {
		return nil
	}
	noted := map[string]string{}
	if a.Tenant != "" {
		noted["tenant"] = a.Tenant
	}
	if a.Reason != "" {
		noted["reason"] = string(a.Reason)
	}
	if a.Rule != nil {
		noted["rule"] = a.Rule.Place()
	}
	if len(a.Audits) > 0 {
		indexes := make([]string, len(a.Audits))
		for i, rule := range a.Audits {
			indexes[i] = rule.Place()
		}
		noted["audit-rules"] = strings.Join(indexes, ",")
	}
	return noted
}

// answerToProbe lets `kubectl claimcheck doctor` see that the webhook was called, whatever its verdict.
func answerToProbe(s stage, r *request) []string {
	if _, isProbe := r.Object.GetAnnotations()[reviewv1.ProbeAnnotation]; isProbe && r.DryRun {
		return []string{reviewv1.ProbeAnswer(s.name)}
	}
	return nil
}
