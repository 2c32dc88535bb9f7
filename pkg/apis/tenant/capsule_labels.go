package tenant

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CapsuleLabel is a label that a Tenant has Capsule put on its new namespaces.
type CapsuleLabel struct {
	// Selector is nil if every namespace gets the label.
	Selector *metav1.LabelSelector
	// Value may be a template.
	Key, Value string
	// IsDefault is set if the namespace's creator may choose another value.
	IsDefault bool
}

type capsuleMetadata struct {
	NamespaceSelector *metav1.LabelSelector
	Labels            map[string]string
}

type capsuleRule struct {
	NamespaceSelector *metav1.LabelSelector
	Audience          []Subject
	Enforce           struct {
		Metadata []struct {
			Kinds  []string
			Labels map[string]struct{ Default, Managed *string }
		}
	}
}

// CapsuleLabels returns the labels that Capsule adds to a namespace, whoever creates it. It returns
// none for a spec that Capsule could not have stored.
func CapsuleLabels(t *Tenant) []CapsuleLabel {
	var spec struct {
		NamespaceOptions struct {
			AdditionalMetadata     capsuleMetadata
			AdditionalMetadataList []capsuleMetadata
		}
		Rules []capsuleRule
	}
	if json.Unmarshal(t.Spec, &spec) != nil {
		return nil
	}
	var found []CapsuleLabel
	for _, metadata := range append(spec.NamespaceOptions.AdditionalMetadataList, spec.NamespaceOptions.AdditionalMetadata) {
		for key, value := range metadata.Labels {
			found = append(found, CapsuleLabel{Selector: metadata.NamespaceSelector, Key: key, Value: value})
		}
	}
	for _, rule := range spec.Rules {
		if len(rule.Audience) == 0 {
			found = append(found, rule.namespaceLabels()...)
		}
	}
	return found
}

func (r *capsuleRule) namespaceLabels() (found []CapsuleLabel) {
	for _, metadata := range r.Enforce.Metadata {
		if !slices.Contains(metadata.Kinds, "Namespace") {
			continue
		}
		for key, label := range metadata.Labels {
			if label.Managed != nil {
				found = append(found, CapsuleLabel{Selector: r.NamespaceSelector, Key: key, Value: *label.Managed})
			} else if label.Default != nil {
				found = append(found, CapsuleLabel{Selector: r.NamespaceSelector, Key: key, Value: *label.Default, IsDefault: true})
			}
		}
	}
	return found
}
