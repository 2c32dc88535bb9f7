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

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/manifest"
	"github.com/claimcheck/claimcheck/internal/report"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Runner runs suites.
type Runner struct {
	// State is what every suite has, beside its own.
	State   []*manifest.Document
	Options engine.Options
	Explain bool

	report report.Report
	// reached tells, for every rule that claimcheck reads, whether a case has matched it.
	reached map[rule]bool
}

type rule struct {
	source manifest.Source
	tenant string
	index  int
}

// Run runs every PolicyTest among the documents.
func (r *Runner) Run(ctx context.Context, documents []*manifest.Document) (*report.Report, error) {
	r.reached = map[rule]bool{}
	byFile := map[string][]*manifest.Document{}
	for _, d := range documents {
		byFile[d.Source.File] = append(byFile[d.Source.File], d)
	}
	found := false
	for _, d := range documents {
		if d.Kind == suiteType.Kind || d.APIVersion == suiteType.APIVersion {
			found = true
			r.report.Errors = append(r.report.Errors, r.runSuite(ctx, d, byFile[d.Source.File])...)
		}
	}
	if !found {
		return nil, fmt.Errorf("the input holds no %s of %s", suiteType.Kind, suiteType.APIVersion)
	}
	for _, unreached := range slices.SortedFunc(maps.Keys(r.reached), func(a, b rule) int {
		return cmp.Or(strings.Compare(a.source.File, b.source.File), a.source.Line-b.source.Line, a.index-b.index)
	}) {
		if !r.reached[unreached] {
			r.report.Note("%s: no case reached rule %d of Tenant %q", unreached.source, unreached.index, unreached.tenant)
		}
	}
	r.report.Subject = report.Count(len(r.report.Results), "case", "cases")
	return &r.report, nil
}

func (r *Runner) runSuite(ctx context.Context, d *manifest.Document, siblings []*manifest.Document) manifest.Problems {
	var s suite
	if problems := d.Decode(&s); len(problems) > 0 {
		return problems
	}
	if s.TypeMeta != suiteType || len(s.Cases) == 0 {
		return manifest.Problems{{Source: d.Source, Message: fmt.Sprintf("a suite needs apiVersion %s, kind %s, and cases", suiteType.APIVersion, suiteType.Kind)}}
	}
	for i, path := range s.State {
		if !filepath.IsAbs(path) {
			s.State[i] = filepath.Join(filepath.Dir(d.Source.File), path)
		}
	}
	state, problems := manifest.Read(s.State, strings.NewReader(""))
	objects, undecoded := manifest.Objects(slices.Concat(r.State, state, siblings), manifest.IsState)
	if problems = slices.Concat(problems, undecoded, manifest.ValidateTenants(objects)); len(problems) > 0 {
		return problems
	}

	rules, cluster := r.register(objects), ask.Offline(objects, r.Options)
	for i := range s.Cases {
		c := &s.Cases[i]
		result := report.Result{Kind: "Case", Name: cmp.Or(c.Name, fmt.Sprint("case ", i)), Source: d.At(fmt.Sprintf("cases[%d]", i))}
		answer, err := c.ask(ctx, cluster)
		result.Conclude(answer.Verdict, err)
		for _, entry := range answer.Trace {
			if key, read := rules[answer.Tenant][int(entry.Index)]; read && entry.Matched && (c.Assume == nil || c.Assume.Tenant == nil) {
				r.reached[key] = true
			}
		}
		switch mismatch := c.Expect.mismatch(&answer.Decision); {
		case err != nil:
		case mismatch != "":
			result.Outcome, result.Message = report.Failed, strings.TrimSuffix(mismatch+": "+answer.Message, ": ")
		default:
			result.Outcome, result.Message, result.Detail = report.Passed, "", ""
		}
		if !r.Explain && result.Outcome != report.Failed {
			result.Trace = nil
		}
		r.report.Results = append(r.report.Results, result)
	}
	return nil
}

func (c *testCase) ask(ctx context.Context, cluster ask.Cluster) (ask.Answer, error) {
	q, err := c.question()
	if err != nil {
		return ask.Answer{}, err
	}
	answer, err := ask.Review(ctx, cluster, q)
	// A misspelt namespace would pass every case that expects any denial.
	if answer.Reason == reviewv1.ReasonNamespaceNotFound && c.Expect.Reason != answer.Reason {
		err = errors.New(answer.Message)
	}
	return answer, err
}

// register notes the rules of the Tenants among the objects, and returns them by Tenant and index.
func (r *Runner) register(objects []manifest.Located) map[string]map[int]rule {
	rules := map[string]map[int]rule{}
	for _, located := range slices.Backward(objects) {
		t, ok := located.Object.(*tenant.Tenant)
		// Of two Tenants with one name, the later counts.
		if !ok || rules[t.Name] != nil {
			continue
		}
		rules[t.Name] = map[int]rule{}
		for _, block := range tenant.Parse(t).Blocks {
			if block.Topic != tenant.TopicOther {
				key := rule{located.Document.At(block.RulePath().String()), t.Name, block.Rule}
				if rules[t.Name][block.Rule] = key; !r.reached[key] {
					r.reached[key] = false
				}
			}
		}
	}
	return rules
}
