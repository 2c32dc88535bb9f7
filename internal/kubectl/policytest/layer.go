package policytest

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/state"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// layer is a part of a suite's cluster. Suites share layers, so that each is read once.
type layer struct {
	objects memory.Objects
	// rules holds the rules of each Tenant and ClaimPolicy by index.
	rules map[owner]map[int]rule
	// unseen are those that a later layer has hidden in every suite so far.
	unseen sets.Set[owner]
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
	objects, undecoded := manifest.Objects(documents, manifest.DescribesCluster)
	problems := slices.Concat(unread, undecoded, manifest.ValidateRules(objects))
	l := &layer{rules: map[owner]map[int]rule{}, broken: len(problems) > 0}
	r.report.Errors = append(r.report.Errors, problems...)
	if l.broken {
		return l
	}
	r.report.Notes = append(r.report.Notes, manifest.RuleWarnings(objects)...)
	for _, located := range objects {
		l.objects.Add(located.Object)
		switch object := located.Object.(type) {
		case *tenant.Tenant:
			l.addRules(located, tenant.Parse(object).Blocks)
		case *tenant.ClaimPolicy:
			l.addRules(located, tenant.ParsePolicy(object).Blocks)
		}
	}
	l.unseen = sets.KeySet(l.rules)
	return l
}

func (l *layer) addRules(located manifest.Located, blocks []tenant.Block) {
	of := owner{kinds.Of(located.Object).Name, located.GetName()}
	l.rules[of] = map[int]rule{}
	for _, block := range blocks {
		if block.Topic != tenant.TopicOther {
			l.rules[of][block.Rule] = rule{located.Document.At(block.RulePath().String()), of, block.Rule}
		}
	}
}

// expectRules notes that all the rules that the suite can see should be reached.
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

func rulesOf(of owner, layers []*layer) map[int]rule {
	for _, l := range slices.Backward(layers) {
		if rules, ok := l.rules[of]; ok {
			return rules
		}
	}
	return nil
}
