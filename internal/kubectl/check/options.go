package check

import (
	"context"
	"errors"
	"fmt"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// options fails for a namespace in which nothing can be claimed.
func (a *Asker) options(ctx context.Context, namespace string, volumes bool) (*reviewv1.ClaimOptionsReviewStatus, error) {
	options, err := ask.Options(ctx, a.Cluster, namespace, reviewv1.ClaimOptionsReviewSpec{Volumes: volumes, Inspection: a.Subject})
	if err == nil && !options.Allowed {
		return nil, errors.New(options.Message)
	}
	return options, err
}

func resultFor(kind *kinds.Kind, option reviewv1.Option, tenantName string) report.Result {
	result := report.Result{Kind: kind.Name, Name: option.Name}
	result.Conclude(reviewv1.Verdict{Decision: reviewv1.Decision{Allowed: true, Rule: option.Rule}, Tenant: tenantName}, nil)
	return result
}

func (a *Asker) allowedClasses(ctx context.Context, namespace string) (*report.Report, error) {
	options, err := a.options(ctx, namespace, false)
	if err != nil {
		return nil, err
	}
	r := &report.Report{}
	for _, option := range options.StorageClasses {
		r.Results = append(r.Results, resultFor(kinds.StorageClass, option, options.Tenant))
	}
	for _, option := range options.DeviceClasses {
		r.Results = append(r.Results, resultFor(kinds.DeviceClass, option, options.Tenant))
	}
	r.Headline = fmt.Sprintf("%s in namespace %s", report.Count(len(r.Results), "class", "classes"), namespace)
	if options.Tenant == "" {
		r.Note(report.OutsideTenants, namespace)
	}
	return r, nil
}

// Volumes lists the free volumes that a claim in the namespace may name.
func (a *Asker) Volumes(ctx context.Context, namespace string) (*report.Report, error) {
	options, err := a.options(ctx, namespace, true)
	if err != nil {
		return nil, err
	}
	r := &report.Report{Headline: fmt.Sprintf("%s for namespace %s", report.Count(len(options.Volumes), "free volume", "free volumes"), namespace)}
	for i, volume := range options.Volumes {
		result := resultFor(kinds.PersistentVolume, volume.Option, options.Tenant)
		result.Volume = &options.Volumes[i]
		r.Results = append(r.Results, result)
	}
	if options.MoreVolumes > 0 {
		r.Note("%d more are not listed", options.MoreVolumes)
	}
	if options.Tenant == "" {
		r.Note("namespace %q is in no Tenant, so no volumes are set aside for it", namespace)
	}
	return r, nil
}
