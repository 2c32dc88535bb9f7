package v1alpha1

import (
	"fmt"
	"strings"
	"unicode"
)

// Decision says whether something is allowed and, if not, why.
type Decision struct {
	// allowed is true if admission would let the request pass.
	Allowed bool `json:"allowed"`
	// reason is a stable name for the cause of a denial.
	// +optional
	Reason Reason `json:"reason,omitempty"`
	// message says what was refused, by which rule, and what would help.
	// +optional
	Message string `json:"message,omitempty"`
	// rule is the rule that decided, if one did.
	// +optional
	Rule *RuleRef `json:"rule,omitempty"`
}

// Verdict is the part of the answer that all reviews share.
type Verdict struct {
	Decision `json:",inline"`

	// outlook is what becomes of an admitted claim, if spec.outlook asked for it. It never changes allowed.
	// +optional
	Outlook *Outlook `json:"outlook,omitempty"`
	// detail is what the message must not tell. Only callers with the verb "inspect" get it.
	// +optional
	Detail string `json:"detail,omitempty"`
	// tenant is the Tenant of the namespace, if it has one.
	// +optional
	Tenant string `json:"tenant,omitempty"`
	// audits are the audit rules that would fire.
	// +optional
	// +listType=atomic
	Audits []RuleRef `json:"audits,omitempty"`
	// trace says what became of every rule, if spec.trace asked for it.
	// +optional
	// +listType=atomic
	Trace []RuleTrace `json:"trace,omitempty"`
}

// Warning is empty unless the claim is denied, is Stuck, or would lack its data. It is one line, as a header must be.
func (v *Verdict) Warning() string {
	var text string
	switch {
	case !v.Allowed:
		text = fmt.Sprintf("%s (%s): %s", DenialWarning, v.Reason, v.Message)
	case v.Outlook.Is(Stuck):
		text = fmt.Sprintf("%s (%s): %s", StuckWarning, v.Outlook.Reason, v.Outlook.Message)
	case v.Outlook.LacksItsData():
		text = fmt.Sprintf("%s (%s): %s", EmptyWarning, v.Outlook.Reason, v.Outlook.Message)
	}
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}

// RuleRef points at a rule of a Tenant or a ClaimPolicy.
type RuleRef struct {
	// policy is the ClaimPolicy that has the rule. It is empty for one of the Tenant's own.
	// +optional
	Policy string `json:"policy,omitempty"`
	// index is the position in that policy's or the Tenant's spec.rules, from 0.
	Index int32 `json:"index"`
	// name is that of the entry of storage.volumes that matched, if it has one.
	// +optional
	Name string `json:"name,omitempty"`
	// action is allow, deny or audit; or merge, for a default class.
	// +optional
	Action string `json:"action,omitempty"`
}

// Describe gives "rule 2", or `rule 2 ("quarantine") of ClaimPolicy "baseline"`.
func (r RuleRef) Describe() string {
	text := fmt.Sprintf("rule %d", r.Index)
	if r.Name != "" {
		text += fmt.Sprintf(" (%q)", r.Name)
	}
	if r.Policy != "" {
		text += fmt.Sprintf(" of ClaimPolicy %q", r.Policy)
	}
	return text
}

// DescribeIn is Describe, but names the Tenant if the rule is its own.
func (r RuleRef) DescribeIn(tenantName string) string {
	if r.Policy != "" {
		return r.Describe()
	}
	return fmt.Sprintf("%s of Tenant %q", r.Describe(), tenantName)
}

// Place gives "2" for one of the Tenant's own rules, and else "baseline/2".
func (r RuleRef) Place() string {
	return strings.TrimPrefix(fmt.Sprintf("%s/%d", r.Policy, r.Index), "/")
}

// RuleTrace says whether a rule matched or which step skipped it.
type RuleTrace struct {
	RuleRef `json:",inline"`

	// matched is true if the rule matched the claim.
	Matched bool `json:"matched"`
	// step is where the rule's evaluation ended.
	Step Step `json:"step"`
	// message says why.
	Message string `json:"message"`

	// Public is set if step and message are only for callers with the verb "inspect". It is never sent.
	Public *PublicTrace `json:"-"`
}

// +k8s:openapi-gen=false

// PublicTrace is what any caller may be told in their place.
type PublicTrace struct {
	Step    Step
	Message string
}

// Step is a stage in the evaluation of a rule.
type Step string

// The steps, in the order in which they run.
const (
	// StepScope skips a rule that has nothing to say about this request.
	StepScope             Step = "scope"
	StepNamespaceSelector Step = "namespaceSelector"
	StepAudience          Step = "audience"
	StepConditions        Step = "conditions"
	// StepValidation stops at a rule that is broken.
	StepValidation Step = "validation"
	StepMatch      Step = "match"
)

// Reason is a stable name for the cause of a denial.
type Reason string

// The reasons. docs/reasons.md says what to do about each.
const (
	ReasonCrossTenantVolume           Reason = "CrossTenantVolume"
	ReasonVolumeNotGranted            Reason = "VolumeNotGranted"
	ReasonVolumeDeniedByRule          Reason = "VolumeDeniedByRule"
	ReasonVolumeNotFound              Reason = "VolumeNotFound"
	ReasonVolumeDeleting              Reason = "VolumeDeleting"
	ReasonStorageClassRequired        Reason = "StorageClassRequired"
	ReasonStorageClassForbidden       Reason = "StorageClassForbidden"
	ReasonStorageClassDeniedByRule    Reason = "StorageClassDeniedByRule"
	ReasonStorageClassNotAllowed      Reason = "StorageClassNotAllowed"
	ReasonStorageClassNotFound        Reason = "StorageClassNotFound"
	ReasonAttributesClassDeniedByRule Reason = "AttributesClassDeniedByRule"
	ReasonAttributesClassNotAllowed   Reason = "AttributesClassNotAllowed"
	ReasonAttributesClassNotFound     Reason = "AttributesClassNotFound"
	ReasonDeviceClassDeniedByRule     Reason = "DeviceClassDeniedByRule"
	ReasonDeviceClassNotAllowed       Reason = "DeviceClassNotAllowed"
	ReasonDeviceClassForbidden        Reason = "DeviceClassForbidden"
	ReasonDeviceClassNotFound         Reason = "DeviceClassNotFound"
	ReasonConditionError              Reason = "ConditionError"
	ReasonInvalidPolicy               Reason = "InvalidPolicy"
	ReasonTenantUnresolved            Reason = "TenantUnresolved"
	ReasonNamespaceNotFound           Reason = "NamespaceNotFound"
	// ReasonForbidden is the namespace guard's, and never a review's.
	ReasonForbidden Reason = "Forbidden"
)

// The reasons of Kubernetes' own admission, which claimcheck forecasts and does not enforce.
const (
	ReasonQuotaExceeded        Reason = "QuotaExceeded"
	ReasonLimitRangeViolated   Reason = "LimitRangeViolated"
	ReasonNamespaceTerminating Reason = "NamespaceTerminating"
	ReasonResizeForbidden      Reason = "ResizeForbidden"
	ReasonInvalid              Reason = "Invalid"
	// ReasonNotServed is the plugin's, for a claim whose API the cluster lacks.
	ReasonNotServed Reason = "NotServed"
	// ReasonRefusedByCluster is the plugin's, for a server-side dry run, and never a review's.
	ReasonRefusedByCluster Reason = "RefusedByCluster"
)
