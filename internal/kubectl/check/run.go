package check

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// run judges the claims of one command together.
type run struct {
	*Asker
	report     *report.Report
	input      *input
	mayInspect bool
	assume     ask.Assumer
	// early are the questions of a restore, which come before all others.
	early []*ask.Pending
	// written has the claims and snapshots of the input.
	written map[objectKey]engine.Object
	// inInput finds any other object of the input. It may be nil.
	inInput func(kind *kinds.Kind, namespace, name string) engine.Object
	// uses are by the key of their ResourceClaimTemplate.
	uses        map[objectKey]*templateUse
	usesInOrder []*templateUse
	// classes is made when a workload first needs it. unlistedClasses is the error that it met.
	classes         workload.DeviceClasses
	unlistedClasses error
	// freed are the claims of the Pods that the input replaces.
	freed []*ask.Pending
}

type objectKey struct{ kind, namespace, name string }

func keyOf(object engine.Object) objectKey {
	return objectKey{kinds.Of(object).Name, object.GetNamespace(), object.GetName()}
}

func (a *Asker) newRun(r *report.Report) *run {
	copied := *a
	started := &run{Asker: &copied, report: r, input: newInput(a.Cluster), written: map[objectKey]engine.Object{}, uses: map[objectKey]*templateUse{}}
	started.assume = started.input.assumeFor
	return started
}

// dataSourceOf returns nil unless the input has the claim's data source.
func (r *run) dataSourceOf(object engine.Object) *reviewv1.DataSource {
	claim, isStorage := object.(*corev1.PersistentVolumeClaim)
	var key objectKey
	switch {
	case isStorage && claim.Spec.DataSourceRef != nil:
		key = objectKey{claim.Spec.DataSourceRef.Kind, claim.Namespace, claim.Spec.DataSourceRef.Name}
	case isStorage && claim.Spec.DataSource != nil:
		key = objectKey{claim.Spec.DataSource.Kind, claim.Namespace, claim.Spec.DataSource.Name}
	}
	if key == keyOf(object) {
		return nil
	}
	switch source := r.written[key].(type) {
	case *corev1.PersistentVolumeClaim:
		return &reviewv1.DataSource{Size: *source.Spec.Resources.Requests.Storage()}
	case *kinds.Snapshot:
		return &reviewv1.DataSource{Size: source.Status.RestoreSize}
	default:
		return nil
	}
}

// judge adds a result for each claim to the report.
func (r *run) judge(ctx context.Context, found []claim) error {
	if err := r.learnPermissions(ctx, found); err != nil {
		return err
	}
	applications := ask.Each(found, r.Progress, func(c claim) *application { return r.prepare(ctx, c) })
	r.ask(ctx, applications)
	// What is never created uses nothing up, so the claims after it are asked about again.
	refused, orphaned := r.dryRun(ctx, applications), dropOrphans(applications)
	if refused || orphaned {
		r.ask(ctx, applications)
	}
	r.report.Results = append(gather(applications), r.report.Results...)
	isUsedAndFull := func(use ask.QuotaUse) bool { return !use.Used.IsZero() && !use.Refused.IsZero() }
	if !r.Cluster.Knows(kinds.PersistentVolumeClaim) && !r.Cluster.Knows(kinds.ResourceClaim) && slices.ContainsFunc(r.report.Quotas, isUsedAndFull) {
		r.report.Note("a quota is in use, but the state has no claims; if some of these exist already, they have been counted twice, so add pvc and resourceclaims to it")
	}
	return nil
}

func (r *run) learnPermissions(ctx context.Context, found []claim) (err error) {
	r.mayInspect, err = r.Cluster.MayInspect(ctx)
	if r.mayInspect || err != nil {
		return err
	}
	limits := r.input.onlyLimits()
	if limits.count < r.input.count {
		r.report.Note(`checked against the cluster as it is: counting the input's namespaces, volumes, classes, policies and Tenants needs the verb "inspect"; %s`, ask.GrantInspect)
	}
	if slices.ContainsFunc(found, func(c claim) bool { return c.Controller != "" || kinds.Of(c.Object) == kinds.ResourceClaimTemplate }) {
		r.report.Note(`the claims that controllers will make were judged as if you made them, which matters only if a rule depends on who asks; asking as a controller needs the verb "inspect"`)
	}
	if r.early == nil {
		r.input = limits
		r.assume = r.input.assumeFor
	}
	return nil
}

func (r *run) ask(ctx context.Context, applications []*application) {
	questions := slices.Concat(r.early, r.freed)
	for _, a := range applications {
		questions = append(questions, a.questions()...)
	}
	r.report.Quotas = ask.Deploy{Reviewer: r.Cluster, Assume: r.assume, Progress: r.Progress}.Ask(ctx, questions)
	r.input.doubtWhatWasLeftOut(questions)
}

// dropOrphans takes back the claims of the templates that are refused, and reports whether any of them had counted.
func dropOrphans(applications []*application) (dropped bool) {
	for _, a := range applications {
		if a.offspring != nil && a.existing == nil && !a.request.Answer.Allowed {
			dropped = dropped || !a.offspring.PolicyOnly
			a.offspring = nil
		}
	}
	return dropped
}
