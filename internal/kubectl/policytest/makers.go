package policytest

import (
	"cmp"
	"context"
	"fmt"

	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
)

func (r *Runner) runMaker(ctx context.Context, d *manifest.Document) {
	maker, problems := d.AddMaker(r.Makers)
	r.report.Errors = append(r.report.Errors, problems...)
	if len(problems) > 0 {
		return
	}
	if len(maker.Tests) == 0 {
		r.report.Note("%s: the ClaimMaker %q has no tests", d.Source(), maker.Metadata.Name)
	}
	for i := range maker.Tests {
		test := &maker.Tests[i]
		result := report.Result{Kind: "Case", Name: cmp.Or(test.Name, fmt.Sprint("test ", i)), Source: d.At(fmt.Sprintf("tests[%d]", i)), Outcome: report.Passed}
		if err := r.Makers.Run(ctx, test); err != nil {
			result.Outcome, result.Message = report.Failed, err.Error()
		}
		r.report.Results = append(r.report.Results, result)
	}
}
