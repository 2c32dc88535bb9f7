package tenant

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Spec is the typed view of a Tenant, or of the rules of a ClaimPolicy. Each part carries its own faults, so that a broken one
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
	hasHusk  bool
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
	// Only a ClaimPolicy has these three.
	TopicStorageClasses
	TopicAttributesClasses
	TopicStorageDefault
)

// listsClasses reports whether the topic's blocks have Classes.
func (t Topic) listsClasses() bool {
	return t == TopicDeviceClasses || t == TopicStorageClasses || t == TopicAttributesClasses
}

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
	// Policy names the rule's ClaimPolicy. It is empty for a Tenant's own rule.
	Policy string
	// Rule is the index into spec.rules.
	Rule int
	// Path leads to the rule's enforce, or to its entry of mutate.
	Path *field.Path

	NamespaceSelector *metav1.LabelSelector
	Audience          []Subject
	Conditions        []Condition
	Action            string
	// Message is added to a denial by this block.
	Message string

	Volumes      []VolumeMatcher
	Classes      []ClassMatcher
	DefaultClass string

	Faults Faults
}

// RulePath leads to the block's rule.
func (b *Block) RulePath() *field.Path { return rulesPath.Index(b.Rule) }

// entriesPath leads to the block's Volumes, Classes or DefaultClass.
func (b *Block) entriesPath() *field.Path {
	switch b.Topic {
	case TopicVolumes:
		return b.Path.Child(keyStorage, keyVolumes)
	case TopicStorageClasses:
		return b.Path.Child(keyStorage, keyClasses)
	case TopicAttributesClasses:
		return b.Path.Child(keyStorage, keyAttributesClasses)
	case TopicStorageDefault:
		return b.Path.Child(keyStorage, keyClass)
	case TopicDeviceClasses:
		return b.Path.Child(keyDevices, keyClasses)
	default:
		return b.Path.Child(keyDevices, keyClass)
	}
}

// ListsNothing is true for a block whose list of volumes or classes is empty.
func (b *Block) ListsNothing() bool {
	return b.Topic == TopicVolumes && len(b.Volumes) == 0 || b.Topic.listsClasses() && len(b.Classes) == 0
}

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

// +k8s:deepcopy-gen=true
// +kubebuilder:pruning:PreserveUnknownFields

// Subject is an owner or an entry of an audience.
type Subject struct {
	// kind is User, Group, ServiceAccount or Custom.
	Kind string `json:"kind"`
	// name is the user's or the group's. For Custom it is TenantOwner, Administrator, CapsuleUser or Controller.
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

// +k8s:deepcopy-gen=true
// +kubebuilder:pruning:PreserveUnknownFields

// Condition is a Boolean CEL expression.
type Condition struct {
	// name stands for the condition in messages.
	Name string `json:"name,omitempty"`
	// expression is CEL over the variables claim, object, request and volume.
	Expression string `json:"expression"`
}

// +k8s:deepcopy-gen=true
// +kubebuilder:pruning:PreserveUnknownFields

// VolumeMatcher selects unlabelled volumes by their other labels.
type VolumeMatcher struct {
	// name stands for the entry in messages.
	Name string `json:"name,omitempty"`
	// selector reads the volume's labels. {} selects every volume without a tenant label.
	// +kubebuilder:pruning:PreserveUnknownFields
	Selector *metav1.LabelSelector `json:"selector"`
}

// +k8s:deepcopy-gen=true
// +kubebuilder:pruning:PreserveUnknownFields

// ClassMatcher matches a class by its name, or by its labels. Either is enough.
type ClassMatcher struct {
	// exact lists names.
	Exact []string `json:"exact,omitempty"`
	// exp is a Go regular expression that may match any part of the name.
	Exp string `json:"exp,omitempty"`
	// negate makes exact and exp match all other names instead.
	Negate bool `json:"negate,omitempty"`
	// selector reads the class's labels.
	// +kubebuilder:pruning:PreserveUnknownFields
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

// MatchesByName reports whether the entry has a name criterion.
func (m *ClassMatcher) MatchesByName() bool { return len(m.Exact) > 0 || m.Exp != "" }
