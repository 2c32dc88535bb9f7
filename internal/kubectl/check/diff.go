package check

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	binder "k8s.io/component-helpers/storage/volume"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// Diff reports the existing claims, templates and StatefulSets whose verdict on creation would
// change under the Tenants in the documents.
func (a *Asker) Diff(ctx context.Context, documents []*manifest.Document) (*report.Report, error) {
	tenants, problems := manifest.Objects(documents, func(_ *manifest.Document, kind *manifest.Kind) bool { return kind == manifest.Tenant })
	if problems = append(problems, manifest.ValidateTenants(tenants)...); len(problems) > 0 {
		return &report.Report{Headline: "Nothing compared", Errors: problems}, nil
	}
	if len(tenants) == 0 {
		return nil, errors.New("the input holds no Tenant")
	}
	edited := map[string]*runtime.RawExtension{}
	for _, located := range tenants {
		edited[located.GetName()] = &runtime.RawExtension{Raw: located.Document.JSON}
	}
	claims, editFor, err := a.existingClaims(ctx, edited)
	if err != nil {
		return nil, err
	}

	under := func(edit *runtime.RawExtension) reviewer {
		return func(ctx context.Context, q ask.Question) (ask.Answer, error) {
			q.Assume = &reviewv1.Assumptions{Tenant: edit, Applied: true}
			return ask.Review(ctx, a.Cluster, q)
		}
	}
	results := ask.Each(claims, a.Progress, func(c claim) report.Result {
		result := c.result()
		before, _, err := a.judgeCreate(ctx, under(nil), c, true)
		if err != nil {
			result.Conclude(before.Verdict, err)
			return result
		}
		after, byController, err := a.judgeCreate(ctx, under(editFor[c.Object.GetNamespace()]), c, true)
		if result.Conclude(after.Verdict, err); err == nil {
			result.Before = &before.Decision
		}
		if result.Outcome == report.Denied && !before.Allowed {
			result.Outcome = report.Changed
		}
		if byController {
			result.Note(controllerRefused)
		}
		return result
	})
	r := &report.Report{Headline: report.Count(len(claims), "claim", "claims") + " compared"}
	inUse := sets.New(slices.Collect(maps.Values(editFor))...)
	for _, located := range tenants {
		if !inUse.Has(edited[located.GetName()]) {
			r.Note("no namespace belongs to Tenant %q, so nothing was compared for it", located.GetName())
		}
	}
	if len(claims) == 0 && len(editFor) > 0 {
		r.Note("the Tenant's namespaces hold no claims; offline, --state needs pvc,resourceclaims,resourceclaimtemplates,statefulsets from all namespaces")
	}
	if r.Results = slices.DeleteFunc(results, func(r report.Result) bool { return r.Before != nil && r.Before.Reason == r.Reason }); len(r.Results) == 0 {
		r.Headline += ", no verdict changes"
	}
	return r, nil
}

// existingClaims returns the claims in the Tenants' namespaces, and each namespace's edited Tenant.
func (a *Asker) existingClaims(ctx context.Context, edited map[string]*runtime.RawExtension) (claims []claim, editFor map[string]*runtime.RawExtension, _ error) {
	namespaces, err := a.Cluster.List(ctx, manifest.Namespace, "")
	if err != nil {
		return nil, nil, err
	}
	editFor = map[string]*runtime.RawExtension{}
	var scopes []ask.Scope
	kinds := append(manifest.ClaimKinds(), manifest.StatefulSet)
	for _, namespace := range namespaces {
		if edit := edited[namespace.GetLabels()[tenant.Label]]; edit != nil {
			editFor[namespace.GetName()] = edit
			for _, kind := range kinds {
				scopes = append(scopes, ask.Scope{Kind: kind, Namespace: namespace.GetName()})
			}
		}
	}
	lists, err := a.list(ctx, scopes...)
	for _, object := range slices.Concat(lists...) {
		for _, c := range claimsOf(object, manifest.Source{}) {
			claims = append(claims, asCreated(c))
		}
	}
	return claims, editFor, err
}

// asCreated takes back the volume that the binder chose, and gives a Pod's claim to its controller.
func asCreated(c claim) claim {
	controller := workload.ResourceClaimController
	if stored, ok := c.Object.(*corev1.PersistentVolumeClaim); ok {
		controller = workload.EphemeralVolumeController
		if metav1.HasAnnotation(stored.ObjectMeta, binder.AnnBoundByController) {
			unbound := *stored
			unbound.Spec.VolumeName = ""
			c.Object = &unbound
		}
	}
	if owner := metav1.GetControllerOf(c.Object); owner != nil && owner.Kind == "Pod" {
		c.Controller = controller
	}
	return c
}
