package policytest

import (
	"maps"
	"slices"
	"strings"

	"github.com/claimcheck/claimcheck/internal/state"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// layer is a part of a suite's cluster. Suites share layers, so that each is read once.
type layer struct {
	objects memory.Objects
	// rules holds each Tenant's rules by index.
	rules map[string]map[int]rule
	// unseen are the Tenants that a later layer has hidden in every suite so far.
	unseen sets.Set[string]
	// broken is set if the layer's problems are in the report.
	broken bool
}

func (r *Runner) layerAt(path string) *layer {
	if r.byPath[path] == nil {
		r.byPath[path] = r.newLayer(manifest.Read([]string{path}, strings.NewReader("")))
	}
	return r.byPath[path]
}

func (r *Runner) newLayer(documents []*manifest.Document, unread manifest.Problems) *layer {
	objects, undecoded := manifest.Objects(documents, manifest.IsState)
	problems := slices.Concat(unread, undecoded, manifest.ValidateTenants(objects))
	l := &layer{rules: map[string]map[int]rule{}, broken: len(problems) > 0}
	r.report.Errors = append(r.report.Errors, problems...)
	if l.broken {
		return l
	}
	r.report.Notes = append(r.report.Notes, manifest.TenantWarnings(objects)...)
	for _, located := range objects {
		l.objects.Add(located.Object)
		if t, ok := located.Object.(*tenant.Tenant); ok {
			l.rules[t.Name] = map[int]rule{}
			for _, block := range tenant.Parse(t).Blocks {
				if block.Topic != tenant.TopicOther {
					l.rules[t.Name][block.Rule] = rule{located.Document.At(block.RulePath().String()), t.Name, block.Rule}
				}
			}
		}
	}
	l.unseen = sets.KeySet(l.rules)
	return l
}

// expectRules notes that the rules of every Tenant that the suite can see should be reached.
func (r *Runner) expectRules(layers []*layer) {
	for i, l := range layers {
		for name := range l.unseen {
			if rulesOf(name, layers[i+1:]) == nil {
				l.unseen.Delete(name)
				r.expected.Insert(slices.Collect(maps.Values(l.rules[name]))...)
			}
		}
	}
}

// stack returns the state in which later layers hide earlier ones.
func stack(layers []*layer) (cluster state.Cluster) {
	for _, l := range layers {
		cluster = l.objects.Over(cluster)
	}
	return cluster
}

func rulesOf(tenantName string, layers []*layer) map[int]rule {
	for _, l := range slices.Backward(layers) {
		if rules, ok := l.rules[tenantName]; ok {
			return rules
		}
	}
	return nil
}
