package policytest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/forecast/makers"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Runner runs suites.
type Runner struct {
	// State is what every suite has, beside its own.
	State   []*manifest.Document
	Makers  *makers.Table
	Options engine.Options
	Explain bool

	report report.Report
	// expected are the rules that a case could match, and reached those that one has.
	expected, reached sets.Set[rule]
	engine            *engine.Engine
	shared            *layer
	// byPath holds the state files that suites have named.
	byPath map[string]*layer
}

type rule struct {
	source manifest.Source
	owner  owner
	index  int
}

// owner is the Tenant or ClaimPolicy that has a rule.
type owner struct{ kind, name string }

// Run runs every PolicyTest, and the tests of every ClaimMaker, among the documents.
func (r *Runner) Run(ctx context.Context, documents []*manifest.Document) (*report.Report, error) {
	r.expected, r.reached = sets.New[rule](), sets.New[rule]()
	r.byPath, r.engine = map[string]*layer{}, engine.New(nil, r.Options)
	r.shared = r.newLayer(r.State, nil)
	byFile := map[string][]*manifest.Document{}
	for _, d := range documents {
		byFile[d.File] = append(byFile[d.File], d)
	}
	siblings := map[string]*layer{}
	hasMakers := false
	for _, d := range documents {
		if d.Kind == makers.Type.Kind {
			hasMakers = true
			r.runMaker(ctx, d)
			continue
		}
		if d.Kind != suiteType.Kind && d.APIVersion != suiteType.APIVersion {
			continue
		}
		if siblings[d.File] == nil {
			siblings[d.File] = r.newLayer(byFile[d.File], nil)
		}
		r.runSuite(ctx, d, siblings[d.File])
	}
	if len(siblings) == 0 && !hasMakers {
		return nil, fmt.Errorf("the input holds no %s or %s of %s", suiteType.Kind, makers.Type.Kind, suiteType.APIVersion)
	}
	for _, unreached := range slices.SortedFunc(maps.Keys(r.expected.Difference(r.reached)), func(a, b rule) int {
		return cmp.Or(strings.Compare(a.source.File, b.source.File), a.source.Line-b.source.Line, a.index-b.index)
	}) {
		r.report.Note("%s: no case reached rule %d of %s %q", unreached.source, unreached.index, unreached.owner.kind, unreached.owner.name)
	}
	r.report.Headline = report.Count(len(r.report.Results), "case", "cases")
	return &r.report, nil
}

func (r *Runner) runSuite(ctx context.Context, d *manifest.Document, siblings *layer) {
	var s suite
	problems := d.Decode(&s)
	if len(problems) == 0 && (s.TypeMeta != suiteType || len(s.Cases) == 0) {
		problems = manifest.Problems{{Source: d.Source(), Message: fmt.Sprintf("a suite needs apiVersion %s, kind %s, and cases", suiteType.APIVersion, suiteType.Kind)}}
	}
	r.report.Errors = append(r.report.Errors, problems...)
	if len(problems) > 0 {
		return
	}
	layers := []*layer{r.shared}
	for _, path := range s.State {
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(d.File), path)
		}
		layers = append(layers, r.layerAt(path))
	}
	layers = append(layers, siblings)
	if slices.ContainsFunc(layers, func(l *layer) bool { return l.broken }) {
		return
	}

	r.expectRules(layers)
	cluster := ask.Local(claims.Responder{Engine: r.engine, Cluster: stack(layers)})
	for i := range s.Cases {
		c := &s.Cases[i]
		result := report.Result{Kind: "Case", Name: cmp.Or(c.Name, fmt.Sprint("case ", i)), Source: d.At(fmt.Sprintf("cases[%d]", i))}
		answer, err := c.ask(ctx, cluster)
		result.Conclude(answer.Verdict, err)
		r.noteReached(c, &answer, layers)
		if err == nil {
			c.Expect.grade(&result, &answer)
		}
		if !r.Explain && result.Outcome != report.Failed {
			result.Trace = nil
		}
		r.report.Results = append(r.report.Results, result)
	}
}

// noteReached passes over the rules that a case assumes, which are not those of the files.
func (r *Runner) noteReached(c *testCase, answer *ask.Answer, layers []*layer) {
	assume := cmp.Or(c.Assume, &reviewv1.Assumptions{})
	for _, entry := range answer.Trace {
		of, isAssumed := owner{tenant.Kind, answer.Tenant}, assume.Tenant != nil
		if entry.Policy != "" {
			of, isAssumed = owner{tenant.PolicyKind, entry.Policy}, len(assume.ClaimPolicies) > 0
		}
		if key, read := rulesOf(of, layers)[int(entry.Index)]; read && entry.Matched && !isAssumed {
			r.reached.Insert(key)
		}
	}
}

func (c *testCase) ask(ctx context.Context, cluster ask.Reviewer) (ask.Answer, error) {
	q, err := c.question()
	if err != nil {
		return ask.Answer{}, err
	}
	answer, err := ask.Policy(ctx, cluster, q)
	// A misspelt namespace would pass every case that expects any denial.
	if answer.Reason == reviewv1.ReasonNamespaceNotFound && c.Expect.Reason != answer.Reason {
		err = errors.New(answer.Message)
	}
	return answer, err
}
