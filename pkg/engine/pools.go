package engine

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// picks reports whether any of the pools selects the volume.
func picks(pools []labels.Selector, volume *corev1.PersistentVolume) bool {
	return slices.ContainsFunc(pools, func(pool labels.Selector) bool { return pool.Matches(labels.Set(volume.Labels)) })
}

// compilePools returns the selectors of the allow and deny rules on volumes. It is apart from
// compileBlocks, because one binding reads the pools of every Tenant. render may be nil.
func compilePools(blocks []tenant.Block, render *renderer) (pools []labels.Selector) {
	for _, source := range blocks {
		if source.Topic != tenant.TopicVolumes {
			continue
		}
		b := source.Rewrite(func(f tenant.Field) (string, error) {
			if render == nil || mayReadNamespace(f.Value) {
				return f.Value, nil
			}
			return render.field(f)
		})
		for _, volume := range b.Volumes {
			terms := tenant.Terms(volume.Selector)
			if len(terms) == 0 || b.Action == tenant.ActionAudit {
				continue
			}
			if pool := compileSelector(widen(terms)); pool != nil {
				pools = append(pools, pool)
			}
		}
	}
	return pools
}

// widen returns a selector that picks whatever the terms could pick, in any namespace that their
// templates are rendered for.
func widen(terms []metav1.LabelSelectorRequirement) *metav1.LabelSelector {
	wide := &metav1.LabelSelector{}
	for _, term := range terms {
		switch {
		case isTemplate(term.Key) || isTemplate(string(term.Operator)):
		case !slices.ContainsFunc(term.Values, isTemplate):
			wide.MatchExpressions = append(wide.MatchExpressions, term)
		case term.Operator == metav1.LabelSelectorOpIn:
			wide.MatchExpressions = append(wide.MatchExpressions, metav1.LabelSelectorRequirement{Key: term.Key, Operator: metav1.LabelSelectorOpExists})
		}
	}
	return wide
}
