package engine

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// picks reports whether an allow or deny rule of the Tenant selects the volume by its labels.
func (p *Policy) picks(volume *corev1.PersistentVolume) bool {
	return slices.ContainsFunc(p.pools(), func(pool labels.Selector) bool { return pool.Matches(labels.Set(volume.Labels)) })
}

// compilePools is apart from compileRules, because one binding reads the pools of every Tenant.
func compilePools(t *tenant.Tenant) (pools []labels.Selector) {
	render := newRenderer(t, nil)
	for _, source := range tenant.Parse(t).Blocks {
		if source.Topic != tenant.TopicVolumes {
			continue
		}
		b := source.Rewrite(func(f tenant.Field) (string, error) {
			if mayReadNamespace(f.Value) {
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
