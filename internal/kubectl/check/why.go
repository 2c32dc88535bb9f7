package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Why reports what holds up a stored claim, or the claims of a stored Pod or workload.
func (a *Asker) Why(ctx context.Context, kind *kinds.Kind, namespace, name string) (*report.Report, error) {
	object, err := a.Cluster.Get(ctx, kind, namespace, name)
	if err != nil {
		return nil, err
	}
	if object == nil {
		return nil, fmt.Errorf("namespace %q has no %s %q; for one that is still to be applied, use check", namespace, kind.Name, name)
	}
	n := &needs{run: a.newRun(&report.Report{TellsEveryOutlook: true}), namespace: namespace, seen: sets.New[objectKey]()}
	if kind.Role == kinds.Claim {
		n.addStored(object, "")
	} else if err := n.addWorkload(ctx, object); err != nil {
		return nil, err
	}
	if len(n.found) > 0 {
		err = n.judge(ctx, n.found)
	}
	n.report.Headline = cmp.Or(n.report.CountClaims(), "No claims") + " of " + workload.Describe(object)
	return n.report, err
}

// needs gathers the claims that Pods wait for, each once.
type needs struct {
	*run
	namespace string
	found     []claim
	seen      sets.Set[objectKey]
}

func (n *needs) isNew(key objectKey) bool {
	defer n.seen.Insert(key)
	return !n.seen.Has(key)
}

func (n *needs) addStored(object engine.Object, owner string) {
	n.found = append(n.found, claim{Claim: workload.Claim{Object: object, Owner: owner}, isStored: true})
}

func (n *needs) addWorkload(ctx context.Context, object engine.Object) error {
	pods, err := n.podsOf(ctx, object)
	if err != nil {
		return err
	}
	// A StatefulSet makes no Pod until its claims exist. Any other workload without Pods is judged by its template.
	lasting := slices.DeleteFunc(claimsOf(object, manifest.Source{}), func(c claim) bool { return c.Remade && len(pods) > 0 || kinds.Of(object) == kinds.Pod })
	for _, c := range withReplicas(lasting) {
		n.seen.Insert(keyOf(c.Object))
		n.found = append(n.found, c)
	}
	if len(pods) == 0 {
		return n.addReferences(ctx, object, nil)
	}
	for _, pod := range pods {
		n.found = append(n.found, claimsOf(pod, manifest.Source{})...)
		if err := n.addReferences(ctx, pod, pod.Status.ResourceClaimStatuses); err != nil {
			return err
		}
	}
	return nil
}

// podsOf returns a Pod itself, or those of a workload's Pods that have not ended.
func (n *needs) podsOf(ctx context.Context, object engine.Object) (pods []*corev1.Pod, _ error) {
	if pod, isPod := object.(*corev1.Pod); isPod {
		return []*corev1.Pod{pod}, nil
	}
	selector, err := metav1.LabelSelectorAsSelector(workload.PodsOf(object).Selector)
	if err != nil {
		return nil, err
	}
	all, err := n.Cluster.List(ctx, kinds.Pod, n.namespace)
	for _, listed := range all {
		pod := listed.(*corev1.Pod)
		if selector.Matches(labels.Set(pod.Labels)) && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			pods = append(pods, pod)
		}
	}
	return pods, err
}

// addReferences adds the claims that a Pod, or a workload's template, names. made are those that
// the Pod has got from ResourceClaimTemplates.
func (n *needs) addReferences(ctx context.Context, user engine.Object, made []corev1.PodResourceClaimStatus) (err error) {
	spec := workload.PodsOf(user).Spec
	for _, volume := range spec.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil {
			err = cmp.Or(err, n.addNamed(ctx, user, kinds.PersistentVolumeClaim, source.ClaimName))
		}
	}
	for _, entry := range spec.ResourceClaims {
		name := entry.ResourceClaimName
		if at := slices.IndexFunc(made, func(status corev1.PodResourceClaimStatus) bool { return status.Name == entry.Name }); at >= 0 {
			name = made[at].ResourceClaimName
		}
		if name != nil {
			err = cmp.Or(err, n.addNamed(ctx, user, kinds.ResourceClaim, *name))
		} else if entry.ResourceClaimTemplateName != nil {
			err = cmp.Or(err, n.addFromTemplate(ctx, user, *entry.ResourceClaimTemplateName))
		}
	}
	return err
}

func (n *needs) addNamed(ctx context.Context, user engine.Object, kind *kinds.Kind, name string) error {
	if !n.isNew(objectKey{kind.Name, n.namespace, name}) {
		return nil
	}
	stored, err := n.need(ctx, user, kind, name)
	if stored != nil {
		n.addStored(stored, workload.Describe(user))
	}
	return err
}

// addFromTemplate judges the claim that the controller has not made, or not yet.
func (n *needs) addFromTemplate(ctx context.Context, user engine.Object, name string) error {
	template, err := n.need(ctx, user, kinds.ResourceClaimTemplate, name)
	if template != nil {
		made, controller := claims.Of(template).Offspring(template)
		n.found = append(n.found, claim{Claim: workload.Claim{Object: made, Controller: controller, Owner: workload.Describe(user), Remade: true}, count: 1})
	}
	return err
}

// need returns the object, or reports that it is missing.
func (n *needs) need(ctx context.Context, user engine.Object, kind *kinds.Kind, name string) (engine.Object, error) {
	stored, err := n.Cluster.Get(ctx, kind, n.namespace, name)
	if stored == nil && err == nil {
		result := report.Result{Kind: kind.Name, Namespace: n.namespace, Name: name, Owner: workload.Describe(user), Outcome: report.Missing}
		result.Outlook = &reviewv1.Outlook{State: reviewv1.Stuck, Reason: reviewv1.OutlookClaimMissing, Message: "it does not exist, and nothing makes it; create it, or correct the name"}
		n.report.Results = append(n.report.Results, result)
	}
	return stored, err
}
