package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	"github.com/claimcheck/claimcheck/internal/velero/backup"
	"github.com/claimcheck/claimcheck/internal/velero/restore"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Restore reports what would become of each claim of a backup, and of those that its workloads will make.
func (a *Asker) Restore(ctx context.Context, predictor *restore.Predictor, b *backup.Backup) (*report.Report, error) {
	preflight, err := predictor.Preflight(ctx, b, a.Makers)
	if err != nil {
		return nil, err
	}
	r := a.newRun(&report.Report{})
	r.ServerDryRun, r.early, r.assume = false, preflight.Questions(), predictor.Assume
	r.input.objects.DeviceClasses = preflight.DeviceClasses
	found, err := r.claimsAfter(ctx, preflight)
	if err != nil {
		return nil, err
	}
	if err := r.judge(ctx, found); err != nil {
		return nil, err
	}
	var restored []report.Result
	for _, j := range preflight.Conclude(ctx, a.Progress) {
		result := report.Result{Kind: j.Kind, Namespace: j.Namespace, Name: j.Name, Method: j.Method, Classes: j.Classes, Notes: j.Notes, Fix: j.Fix}
		result.Conclude(j.Verdict, j.Err)
		if !j.Exists {
			result.NoteIfOutsideTenants()
		}
		restored = append(restored, result)
	}
	r.report.Headline = fmt.Sprintf("%s in backup %s", report.Count(len(restored), "claim", "claims"), b.Name)
	if made := r.report.CountClaims(); made != "" {
		r.report.Headline += ", and " + made + " of its workloads"
	}
	preflight.SettleQuotas(r.report.Quotas)
	r.report.Results, r.report.Notes = append(restored, r.report.Results...), append(r.report.Notes, preflight.Notes...)
	for _, namespace := range preflight.Namespaces {
		if err := r.judgeNamespace(ctx, namespace, manifest.Source{}, predictor.Subject); err != nil {
			return nil, err
		}
	}
	return r.report, nil
}

// claimsAfter returns the claims that the restored workloads will find missing.
func (r *run) claimsAfter(ctx context.Context, preflight *restore.Preflight) (found []claim, _ error) {
	restored := map[objectKey]engine.Object{}
	for _, object := range slices.Concat(preflight.Claims, preflight.Workloads) {
		restored[keyOf(object)] = object
		if kinds.Of(object) == kinds.PersistentVolumeClaim {
			r.written[keyOf(object)] = object
		}
	}
	r.inInput = func(kind *kinds.Kind, namespace, name string) engine.Object {
		return restored[objectKey{kind.Name, namespace, name}]
	}
	for _, object := range preflight.Workloads {
		made, err := r.claimsOfWorkload(ctx, object, nil, manifest.Source{})
		if err != nil {
			return nil, err
		}
		found = append(found, made...)
	}
	fromTemplates, err := r.claimsFromStoredTemplates(ctx)
	return slices.DeleteFunc(append(found, fromTemplates...), func(c claim) bool { return c.count == 0 || r.isTakenOver(c) }), err
}
