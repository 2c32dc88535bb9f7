package admin

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// edit is the cluster before and after the objects of the input are applied.
type edit struct {
	stored        snapshot
	before, after world
	// namespaces are those whose Tenant, policies or labels change.
	namespaces []string
}

// Diff reports what applying the Tenants, ClaimPolicies and Namespaces of the documents would change: the
// verdicts on the existing claims, for the subject, and what anyone may newly use.
func (a *Admin) Diff(ctx context.Context, documents []*manifest.Document, subject reviewv1.Inspection) (*report.Report, error) {
	edited, problems := manifest.Objects(documents, func(_ *manifest.Document, kind *kinds.Kind) bool { return slices.Contains(ruleKinds, kind) })
	if problems = append(problems, manifest.ValidateRules(edited)...); len(problems) > 0 {
		return &report.Report{Headline: "Nothing compared", Errors: problems}, nil
	}
	if len(edited) == 0 {
		return nil, errors.New("the input holds no Tenant, ClaimPolicy or Namespace")
	}
	s, err := a.read(ctx, append(slices.Clone(Usable), kinds.CapsuleConfiguration)...)
	if err != nil {
		return nil, err
	}
	r := &report.Report{Notes: manifest.RuleWarnings(edited)}
	e, err := a.editOf(ctx, s, manifest.Unlocated(edited), r)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(a.compareClaims(ctx, e, subject, r), e.compareAccess(ctx, a.Progress, r)); err != nil {
		return nil, err
	}
	if len(r.Results) == 0 {
		r.Headline += ", no verdict changes"
	}
	return r, nil
}

func (a *Admin) editOf(ctx context.Context, s snapshot, written []engine.Object, r *report.Report) (*edit, error) {
	var applied []engine.Object
	isEdited := map[*kinds.Kind]sets.Set[string]{kinds.Tenant: {}, kinds.ClaimPolicy: {}, kinds.Namespace: {}}
	for _, object := range written {
		applied = append(applied, forecast.ApplyRules(object, s.find(kinds.Of(object), object.GetName())))
		isEdited[kinds.Of(object)].Insert(object.GetName())
	}
	e := &edit{stored: s, before: a.worldOf(s), after: a.worldOf(s, applied...)}

	reached := map[*kinds.Kind]sets.Set[string]{kinds.Tenant: {}, kinds.ClaimPolicy: {}}
	names := isEdited[kinds.Namespace].Clone()
	for _, namespace := range s[kinds.Namespace] {
		names.Insert(namespace.GetName())
	}
	for _, name := range sets.List(names) {
		tenantsBefore, policiesBefore, beforeErr := e.before.sourcesOf(ctx, name)
		tenants, policies, err := e.after.sourcesOf(ctx, name)
		if err := cmp.Or(beforeErr, err); err != nil {
			return nil, err
		}
		tenants, policies = append(tenants, tenantsBefore...), append(policies, policiesBefore...)
		reached[kinds.Tenant].Insert(tenants...)
		reached[kinds.ClaimPolicy].Insert(policies...)
		if isEdited[kinds.Namespace].Has(name) || isEdited[kinds.Tenant].HasAny(tenants...) || isEdited[kinds.ClaimPolicy].HasAny(policies...) {
			e.namespaces = append(e.namespaces, name)
		}
	}
	for _, name := range sets.List(isEdited[kinds.Tenant].Difference(reached[kinds.Tenant])) {
		r.Note("no namespace belongs to Tenant %q, so nothing was compared for it", name)
	}
	for _, name := range sets.List(isEdited[kinds.ClaimPolicy].Difference(reached[kinds.ClaimPolicy])) {
		r.Note("ClaimPolicy %q selects no Tenant that has a namespace, so nothing was compared for it", name)
	}
	return e, nil
}

// sourcesOf names the Tenant of the namespace, if it has one, and that Tenant's policies.
func (w world) sourcesOf(ctx context.Context, namespace string) (tenants, policies []string, _ error) {
	stored, err := w.State().Namespace(ctx, namespace)
	if stored == nil {
		return nil, nil, err
	}
	own, err := w.State().Policy(ctx, stored.Labels[tenant.Label])
	if own == nil {
		return nil, nil, err
	}
	all, err := w.State().ClaimPolicies(ctx)
	for _, policy := range all.Selecting(own.Tenant) {
		policies = append(policies, policy.Object.Name)
	}
	return []string{own.Tenant.Name}, policies, err
}
