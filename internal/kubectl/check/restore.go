package check

import (
	"context"
	"fmt"

	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	"github.com/claimcheck/claimcheck/internal/velero/backup"
	"github.com/claimcheck/claimcheck/internal/velero/restore"
)

// Restore reports what would become of each claim of a backup.
func (a *Asker) Restore(ctx context.Context, predictor *restore.Predictor, b *backup.Backup, filter restore.Filter) (*report.Report, error) {
	prediction, err := predictor.Preflight(ctx, b, filter, a.Progress)
	if err != nil {
		return nil, err
	}
	r := &report.Report{Headline: fmt.Sprintf("%s in backup %s", report.Count(len(prediction.Claims), "claim", "claims"), b.Name), Notes: prediction.Notes}
	for _, j := range prediction.Claims {
		result := report.Result{Kind: j.Kind, Namespace: j.Namespace, Name: j.Name, Method: j.Method, Classes: j.Classes, Notes: j.Notes, Fix: j.Fix}
		result.Conclude(j.Verdict, j.Err)
		if !j.Exists {
			result.NoteIfOutsideTenants()
		}
		r.Results = append(r.Results, result)
	}
	for _, message := range prediction.NotChecked {
		r.NotChecked = append(r.NotChecked, manifest.Problem{Message: message})
	}
	return r, nil
}
