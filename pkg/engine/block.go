package engine

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// block is a validated tenant.Block with its selectors compiled.
type block struct {
	tenant.Block

	// template is the source to render for each namespace, if a template in it may read the namespace.
	template *tenant.Block
	// fault is the first thing wrong with the block.
	fault      *field.Error
	namespaces labels.Selector
	// selectors has one entry for each of Volumes or Classes, nil where that has no selector.
	selectors []labels.Selector
	// shapes has one entry for each of Conditions.
	shapes []func() shape
}

func compileBlock(source tenant.Block) *block {
	b := &block{Block: source}
	b.Validate()
	if faults := b.Faults.All(); len(faults) > 0 {
		b.fault = faults[0]
	}
	if len(b.Faults.NamespaceSelector) == 0 {
		b.namespaces = compileSelector(b.NamespaceSelector)
	}
	for _, volume := range b.Volumes {
		b.selectors = append(b.selectors, compileSelector(volume.Selector))
	}
	for _, class := range b.Classes {
		b.selectors = append(b.selectors, compileSelector(class.Selector))
	}
	for _, condition := range b.Conditions {
		b.shapes = append(b.shapes, sync.OnceValue(func() shape { return shapeOf(condition.Expression) }))
	}
	return b
}

// compileSelector returns nil for no selector, and for an invalid one: validation has made that a
// fault, which denies before anything is matched.
func compileSelector(selector *metav1.LabelSelector) labels.Selector {
	if selector == nil {
		return nil
	}
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return nil
	}
	return compiled
}

// selects reports whether the block may apply in the namespace. A broken selector rules none out.
func (b *block) selects(namespace *corev1.Namespace) bool {
	return b.namespaces == nil || b.namespaces.Matches(labels.Set(namespace.Labels))
}

// speaksOf reports whether the block has, or may have, something to say on the topic.
func (b *block) speaksOf(topic tenant.Topic) bool {
	return b.Topic == topic && (!b.ListsNothing() || len(b.Faults.Body) > 0)
}

func (b *block) usesSelector() bool {
	return slices.ContainsFunc(b.selectors, func(s labels.Selector) bool { return s != nil })
}

func (b *block) ref(entryName string) reviewv1.RuleRef {
	return reviewv1.RuleRef{Policy: b.Policy, Index: int32(b.Rule), Name: entryName, Action: b.Action}
}

// advice ends a denial by the block with its own message, or else with the usual advice.
func (b *block) advice(usual string) string {
	// A message is its author's text, and a denial is one line.
	message := strings.Join(strings.FieldsFunc(b.Message, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	if message == "" {
		return usual
	}
	return ": " + message
}

// whyDenied ends the message of a denial by the block.
func (b *block) whyDenied(usualAdvice string) string {
	if because := becauseOfConditions(b); because != "" {
		return because + b.advice("")
	}
	return b.advice(usualAdvice)
}
