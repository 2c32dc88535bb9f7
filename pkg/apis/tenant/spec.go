package tenant

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Spec is the typed view of a Tenant. Each part carries its own faults, so that a broken one
// denies only the claims that it could have judged.
type Spec struct {
	// Owners joins spec.owners and status.owners.
	Owners      []Subject
	OwnerFaults field.ErrorList
	// StorageClasses and DeviceClasses are nil if the Tenant has no such list.
	StorageClasses *ClassList
	DeviceClasses  *ClassList
	// Blocks holds at least one block for every rule, in order.
	Blocks []Block

	warnings []Warning
}

// ClassList is a Tenant-wide list of classes.
type ClassList struct {
	Allowed              []string `json:"allowed,omitempty"`
	AllowedRegex         string   `json:"allowedRegex,omitempty"`
	metav1.LabelSelector `json:",inline"`
	// Default is for storage only.
	Default string `json:"default,omitempty"`

	Faults field.ErrorList `json:"-"`
}

// Topic is what a block has something to say about.
type Topic int

// The topics.
const (
	// TopicOther marks a rule about nothing that claimcheck judges.
	TopicOther Topic = iota
	TopicVolumes
	TopicDeviceClasses
	TopicDeviceDefault
)

// The actions of a block.
const (
	ActionAllow = "allow"
	ActionDeny  = "deny"
	ActionAudit = "audit"
	ActionMerge = "merge"
)

// Block is what one rule says about one topic, with the rule's scope.
type Block struct {
	Topic Topic
	// Rule is the index into spec.rules.
	Rule int
	// Path leads to the rule's enforce, or to its entry of mutate.
	Path *field.Path

	NamespaceSelector *metav1.LabelSelector
	Audience          []Subject
	Conditions        []Condition
	Action            string

	Volumes      []VolumeMatcher
	Classes      []ClassMatcher
	DefaultClass string

	Faults Faults
}

// RulePath leads to the block's rule.
func (b *Block) RulePath() *field.Path { return rulesPath.Index(b.Rule) }

// Faults are a block's errors by part. The intact parts can still rule a claim out.
type Faults struct {
	NamespaceSelector field.ErrorList
	Audience          field.ErrorList
	Conditions        field.ErrorList
	Body              field.ErrorList
}

// All returns the errors of every part.
func (f *Faults) All() field.ErrorList {
	return slices.Concat(f.NamespaceSelector, f.Audience, f.Conditions, f.Body)
}

// Subject is an owner or an entry of an audience.
type Subject struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// The kinds of subject, and the names that go with SubjectCustom.
const (
	SubjectUser           = "User"
	SubjectGroup          = "Group"
	SubjectServiceAccount = "ServiceAccount"
	SubjectCustom         = "Custom"

	CustomTenantOwner   = "TenantOwner"
	CustomAdministrator = "Administrator"
	CustomCapsuleUser   = "CapsuleUser"
	CustomController    = "Controller"
)

// Condition is a Boolean CEL expression.
type Condition struct {
	Name       string `json:"name,omitempty"`
	Expression string `json:"expression"`
}

// VolumeMatcher selects unlabelled volumes by their other labels.
type VolumeMatcher struct {
	Name     string                `json:"name,omitempty"`
	Selector *metav1.LabelSelector `json:"selector"`
}

// ClassMatcher matches a DeviceClass if ((exact OR exp) XOR negate) OR selector.
type ClassMatcher struct {
	Exact    []string              `json:"exact,omitempty"`
	Exp      string                `json:"exp,omitempty"`
	Negate   bool                  `json:"negate,omitempty"`
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

// MatchesByName reports whether the entry has a name criterion.
func (m *ClassMatcher) MatchesByName() bool { return len(m.Exact) > 0 || m.Exp != "" }
