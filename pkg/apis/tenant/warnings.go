package tenant

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Warning is about a rule that is valid, but cannot do what its author meant.
type Warning struct {
	Path *field.Path
	Text string
}

func (w Warning) String() string { return fmt.Sprintf("%s %s", w.Path, w.Text) }

func (s *Spec) warn(path *field.Path, cause string) {
	s.warnings = append(s.warnings, Warning{path, "can never fire: " + cause})
}

// warnOfHusk is for a rule with nothing in it, which is also what pruning leaves of one.
func (s *Spec) warnOfHusk(path *field.Path, cause string) {
	s.hasHusk = true
	s.warn(path, cause)
}

// Warnings names the rules of the Tenant that can never fire.
func Warnings(t *Tenant) []Warning { return warningsOf(Parse(t), t.Name) }

// PolicyWarnings is Warnings for a ClaimPolicy.
func PolicyWarnings(policy *ClaimPolicy) []Warning { return warningsOf(&ParsePolicy(policy).Spec, "") }

// warningsOf takes an empty tenantName for a ClaimPolicy.
func warningsOf(spec *Spec, tenantName string) []Warning {
	for i := range spec.Blocks {
		if b := &spec.Blocks[i]; b.Topic != TopicOther && len(b.Faults.All()) == 0 {
			spec.warnOfBlock(b, tenantName)
		}
	}
	// The blocks of one rule share its scope, and so its warnings.
	slices.SortStableFunc(spec.warnings, func(a, b Warning) int { return strings.Compare(a.String(), b.String()) })
	return slices.CompactFunc(spec.warnings, func(a, b Warning) bool { return a.String() == b.String() })
}

func (s *Spec) warnOfBlock(b *Block, tenantName string) {
	if b.Topic == TopicVolumes && len(b.Volumes) == 0 {
		s.warn(b.Path.Child(keyStorage), "it lists no volumes")
	}
	if b.Topic == TopicDeviceClasses && len(b.Classes) == 0 {
		s.warn(b.Path.Child(keyDevices), "it lists no classes")
	}
	for i, volume := range b.Volumes {
		if rulesOut(volume.Selector, map[string]string{}) {
			s.warn(b.entriesPath().Index(i), "it selects volumes with the label "+Label+", and rules judge only those without it")
		}
	}
	if tenantName != "" && rulesOut(b.NamespaceSelector, map[string]string{Label: tenantName}) {
		s.warn(b.RulePath().Child(keyNamespaceSelector), "it selects only namespaces outside this Tenant")
	}
	if s.isLimitWrittenAsAllow(b) {
		s.warnings = append(s.warnings, Warning{b.Path, "limits nothing by itself: where its conditions are false it does not apply, and every class passes; write a limit as a deny rule"})
	}
	if b.Action == ActionAllow && readsNamespaceMetadata(b) {
		s.warnings = append(s.warnings, Warning{b.Path, "has a template that reads the namespace's labels or annotations, so whoever may edit the namespace can change what it allows; " +
			"use a namespaceSelector, whose labels are guarded"})
	}
	for i, condition := range b.Conditions {
		if strings.TrimSpace(condition.Expression) == "false" {
			s.warn(b.Path, fmt.Sprintf("condition %d is always false", i))
		}
	}
}

var namespaceMetadata = regexp.MustCompile(`\{\{[^}]*\.namespace\.metadata\.(labels|annotations)`)

func readsNamespaceMetadata(b *Block) bool { return b.HasValue(namespaceMetadata.MatchString) }

// isLimitWrittenAsAllow is true for an allow rule on classes whose conditions look at the claim, if
// nothing beside it would refuse the claims that do not meet them.
func (s *Spec) isLimitWrittenAsAllow(b *Block) bool {
	looksAtClaim := slices.ContainsFunc(b.Conditions, func(c Condition) bool { return strings.Contains(c.Expression, "claim.") })
	return b.Action == ActionAllow && b.Topic.listsClasses() && looksAtClaim && !slices.ContainsFunc(s.Blocks, func(other Block) bool {
		return other.Topic == b.Topic && other.Action != ActionAudit && len(other.Conditions) == 0
	})
}

// rulesOut reports whether the selector's terms on the tenant label fail for these labels. A term
// with a template is no valid selector yet, and rules nothing out.
func rulesOut(selector *metav1.LabelSelector, tenantLabel map[string]string) bool {
	terms := &metav1.LabelSelector{MatchExpressions: slices.DeleteFunc(Terms(selector), func(term metav1.LabelSelectorRequirement) bool { return term.Key != Label })}
	compiled, err := metav1.LabelSelectorAsSelector(terms)
	return err == nil && !compiled.Matches(labels.Set(tenantLabel))
}

// Terms returns a selector's matchLabels and matchExpressions as one new list.
func Terms(selector *metav1.LabelSelector) []metav1.LabelSelectorRequirement {
	if selector == nil {
		return nil
	}
	terms := slices.Clone(selector.MatchExpressions)
	for key, value := range selector.MatchLabels {
		terms = append(terms, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}})
	}
	return terms
}
