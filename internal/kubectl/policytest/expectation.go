package policytest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

type expectation struct {
	Allowed *bool           `json:"allowed"`
	Reason  reviewv1.Reason `json:"reason"`
	// Rule is the index of the deciding rule, and Policy its ClaimPolicy: "" for the Tenant itself.
	Rule   *int32  `json:"rule"`
	Policy *string `json:"policy"`
	Sets   *stored `json:"sets"`
}

// stored is what the claim has once it is admitted. What it leaves out is not compared.
type stored struct {
	StorageClassName *string               `json:"storageClassName"`
	Selector         *metav1.LabelSelector `json:"selector"`
	DeviceClassNames []string              `json:"deviceClassNames"`
}

// grade turns the result of a question into that of a test.
func (e *expectation) grade(result *report.Result, got *ask.Answer) {
	if mismatch := e.mismatch(got); mismatch != "" {
		result.Outcome, result.Message = report.Failed, strings.TrimSuffix(mismatch+": "+got.Message, ": ")
	} else {
		result.Outcome, result.Message, result.Detail = report.Passed, "", ""
	}
}

// mismatch is empty if the answer is the expected one.
func (e *expectation) mismatch(got *ask.Answer) string {
	describe := func(allowed bool, reason reviewv1.Reason) string {
		if allowed {
			return "allowed"
		}
		return cmp.Or(string(reason), "a denial")
	}
	deciding := ptr.Deref(got.Rule, reviewv1.RuleRef{})
	wanted := reviewv1.RuleRef{Index: ptr.Deref(e.Rule, deciding.Index), Policy: ptr.Deref(e.Policy, deciding.Policy)}
	switch allowed := ptr.Deref(e.Allowed, false); {
	case allowed != got.Allowed || e.Reason != "" && e.Reason != got.Reason:
		return fmt.Sprintf("expected %s, got %s", describe(allowed, e.Reason), describe(got.Allowed, got.Reason))
	case (e.Rule != nil || e.Policy != nil) && got.Rule == nil:
		return fmt.Sprintf("expected %s to decide, but none did", wanted.Describe())
	case wanted.Place() != deciding.Place():
		return fmt.Sprintf("expected %s to decide, not %s", wanted.Describe(), deciding.Describe())
	case e.Sets != nil:
		return e.Sets.mismatch(got.Admitted)
	default:
		return ""
	}
}

func (s *stored) mismatch(admitted engine.Object) string {
	var class string
	var selector *metav1.LabelSelector
	var deviceClasses []string
	if claim, isStorage := admitted.(*corev1.PersistentVolumeClaim); isStorage {
		class, _ = engine.StorageClassOf(claim)
		selector = claim.Spec.Selector
	} else {
		for reference := range engine.References(admitted) {
			deviceClasses = append(deviceClasses, *reference.Class)
		}
	}
	switch {
	case s.StorageClassName != nil && *s.StorageClassName != class:
		return fmt.Sprintf("expected the StorageClass %q, got %q", *s.StorageClassName, class)
	case s.Selector != nil && metav1.FormatLabelSelector(s.Selector) != metav1.FormatLabelSelector(selector):
		return fmt.Sprintf("expected the selector %s, got %s", metav1.FormatLabelSelector(s.Selector), metav1.FormatLabelSelector(selector))
	case s.DeviceClassNames != nil && !slices.Equal(s.DeviceClassNames, deviceClasses):
		return fmt.Sprintf("expected the DeviceClasses %q, got %q", s.DeviceClassNames, deviceClasses)
	default:
		return ""
	}
}
