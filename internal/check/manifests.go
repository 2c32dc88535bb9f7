package check

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/manifest"
	"github.com/claimcheck/claimcheck/internal/report"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Manifests judges the claims in the documents, and those that their workloads imply, as applying
// them would fare. namespace is for the objects that name none.
func (a *Asker) Manifests(ctx context.Context, documents []*manifest.Document, namespace string) (*report.Report, error) {
	objects, problems := manifest.Objects(documents, func(d *manifest.Document, kind *manifest.Kind) bool {
		return kind != manifest.ConfigMap && (kind.Role != manifest.Workload || kind == manifest.StatefulSet || mentionsClaimTemplate(d))
	})
	r := &report.Report{Errors: problems, NotChecked: notChecked(documents)}
	var claims []claim
	input := newInput(a.Cluster)
	for _, located := range objects {
		if manifest.KindOf(located.Object).Role == manifest.State {
			input.add(located)
			continue
		}
		located.SetNamespace(cmp.Or(located.GetNamespace(), namespace))
		claims = append(claims, claimsOf(located.Object, located.Document.Source)...)
	}
	if r.Subject = report.Count(len(claims), "claim", "claims"); len(claims) == 0 {
		r.Subject = "No claims in the input"
		return r, nil
	}

	mayInspect, err := a.Cluster.MayInspect(ctx)
	if err != nil {
		return nil, err
	}
	if !mayInspect {
		if !input.isEmpty() {
			r.Note(`checked against the cluster as it is: counting the input's namespaces, volumes, classes and Tenants needs the verb "inspect"; %s`, ask.GrantInspect)
		}
		if slices.ContainsFunc(claims, func(c claim) bool {
			return c.Controller != "" || manifest.KindOf(c.Object) == manifest.ResourceClaimTemplate
		}) {
			r.Note(`the claims that controllers will make were judged as yours: asking as a controller needs the verb "inspect"`)
		}
		input = newInput(a.Cluster)
	}
	r.Results = ask.Each(claims, a.Progress, func(c claim) report.Result {
		result := c.result()
		answer, err := a.apply(ctx, input.review, c, mayInspect, &result)
		result.Classes = answer.Classes
		result.Conclude(answer.Verdict, err)
		return result
	})
	return r, nil
}

// apply judges the request that applying the claim would make, and adds its notes to the result.
func (a *Asker) apply(ctx context.Context, review reviewer, c claim, mayInspect bool, result *report.Result) (ask.Answer, error) {
	created, byController, err := a.create(ctx, review, c, mayInspect)
	if err != nil {
		return created, err
	}
	existing, err := a.Cluster.Get(ctx, manifest.KindOf(c.Object), c.Object.GetNamespace(), c.Object.GetName())
	if apierrors.IsForbidden(err) {
		result.Note("judged as new, since you may not read whether it exists")
	} else if err != nil {
		return created, err
	}
	if existing == nil {
		if byController {
			result.Note(controllerRefused)
		}
		if created.Allowed {
			result.Changes = changes(c.Object, created.Admitted)
		}
		return created, nil
	}

	switch {
	case byController:
		result.Note("it exists, but Kubernetes can make no more claims from it (%s): %s", created.Reason, created.Message)
	case !created.Allowed:
		result.Note("it exists, but could not be created again (%s): %s", created.Reason, created.Message)
	}
	stored, isStorage := existing.(*corev1.PersistentVolumeClaim)
	if isStorage && c.Controller == "" {
		return review(ctx, ask.Question{Object: applied(c.Object, stored), Update: true, Old: stored, Inspection: a.Subject})
	}
	// No update of a device claim is judged, and a controller leaves an existing claim alone.
	var unjudged ask.Answer
	unjudged.Allowed, unjudged.Tenant = true, created.Tenant
	return unjudged, nil
}

// applied lays the manifest over the stored claim, whose other fields an apply keeps.
func applied(written engine.Object, stored *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	claim := written.DeepCopyObject().(*corev1.PersistentVolumeClaim)
	claim.Labels, claim.Annotations = labels.Merge(stored.Labels, claim.Labels), labels.Merge(stored.Annotations, claim.Annotations)
	claim.Finalizers, claim.OwnerReferences = stored.Finalizers, stored.OwnerReferences
	claim.Spec.VolumeName = cmp.Or(claim.Spec.VolumeName, stored.Spec.VolumeName)
	claim.Spec.StorageClassName = cmp.Or(claim.Spec.StorageClassName, stored.Spec.StorageClassName)
	claim.Spec.Selector = cmp.Or(claim.Spec.Selector, stored.Spec.Selector)
	return claim
}

func mentionsClaimTemplate(d *manifest.Document) bool {
	text := bytes.ToLower(d.JSON)
	return bytes.Contains(text, []byte("volumeclaimtemplate")) || bytes.Contains(text, []byte(`"ephemeral"`))
}

// claimMakers are the custom kinds that are known to make claims, by group.
var claimMakers = map[string][]string{"cdi.kubevirt.io": {"DataVolume"}, "kubevirt.io": {"VirtualMachine"}}

func notChecked(documents []*manifest.Document) (list manifest.Problems) {
	for _, d := range documents {
		group := d.GroupVersionKind().Group
		custom := strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io")
		if slices.Contains(claimMakers[group], d.Kind) || custom && bytes.Contains(d.JSON, []byte(`"volumeClaimTemplate`)) {
			list = append(list, manifest.Problem{Source: d.Source, Message: fmt.Sprintf("%s %s: its own controller makes claims, which admission will judge", d.Kind, d.Name)})
		}
	}
	return list
}
