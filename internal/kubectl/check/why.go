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

	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Why reports what holds up a stored claim, or the claims of a stored Pod or workload.
func (a *Asker) Why(ctx context.Context, kind *kinds.Kind, namespace, name string) (*report.Report, error) {
	if kind.Scope == kinds.ClusterScoped {
		return nil, fmt.Errorf("a %s is in no namespace, and so has no claims; ask about what has been made from it", kind.Name)
	}
	object, err := a.Cluster.Get(ctx, kind, namespace, name)
	if err != nil {
		return nil, err
	}
	if object == nil {
		return nil, fmt.Errorf("namespace %q has no %s %q; for one that is still to be applied, use check", namespace, kind.Name, name)
	}
	n := &needs{run: a.newRun(&report.Report{TellsEveryOutlook: true}), namespace: namespace, seen: sets.New[objectKey]()}
	n.adviceIfMissing = createIt
	if owner := metav1.GetControllerOf(object); owner != nil && owner.Kind == kinds.StatefulSet.Name {
		n.adviceIfMissing = fmt.Sprintf("it does not exist; `kubectl claimcheck why statefulset/%s` says whether the StatefulSet will make it", owner.Name)
	}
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
	// adviceIfMissing is what to say of a claim that a Pod names, and that does not exist.
	adviceIfMissing string
}

func (n *needs) isNew(key objectKey) bool {
	defer n.seen.Insert(key)
	return !n.seen.Has(key)
}

func (n *needs) addStored(object engine.Object, owner string) {
	n.found = append(n.found, claim{Claim: workload.Claim{Object: object, Owner: owner}, isStored: true})
}

func (n *needs) addWorkload(ctx context.Context, object engine.Object) error {
	w, err := n.Makers.Workload(ctx, object, object, n.read)
	if err != nil {
		return err
	}
	// Only adding the claims shows whether the DeviceClasses can be listed.
	defer n.nameTheUnforeseen(w, manifest.Source{})
	pods, err := n.podsOf(ctx, object, w)
	if err != nil {
		return err
	}
	// A StatefulSet makes no Pod until its claims exist. Any other workload without Pods is judged by its template.
	lasting := w.Own
	if len(pods) == 0 {
		lasting = w.Claims(n.deviceClasses(ctx))
	}
	for _, c := range withReplicas(implied(lasting, manifest.Source{})) {
		n.seen.Insert(keyOf(c.Object))
		n.found = append(n.found, c)
	}
	if len(pods) == 0 {
		return n.addReferences(ctx, w, nil)
	}
	for _, pod := range pods {
		err = cmp.Or(err, n.addPod(ctx, pod))
	}
	return err
}

func (n *needs) addPod(ctx context.Context, pod *corev1.Pod) error {
	w, classes := workload.Of(pod, nil), n.deviceClasses(ctx)
	if made := pod.Status.ExtendedResourceClaimStatus; made != nil {
		if err := n.addNamed(ctx, w, kinds.ResourceClaim, made.ResourceClaimName); err != nil {
			return err
		}
	}
	// Once it has a node, the scheduler has made that claim or has needed none.
	if pod.Spec.NodeName != "" || pod.Status.ExtendedResourceClaimStatus != nil {
		classes = nil
	}
	n.found = append(n.found, implied(w.Claims(classes), manifest.Source{})...)
	return n.addReferences(ctx, w, pod.Status.ResourceClaimStatuses)
}

// podsOf returns a Pod itself, or those of a workload's Pods that have not ended. Those of a custom kind cannot be told.
func (n *needs) podsOf(ctx context.Context, object engine.Object, w *workload.Workload) (pods []*corev1.Pod, _ error) {
	switch object := object.(type) {
	case *corev1.Pod:
		return []*corev1.Pod{object}, nil
	case *kinds.Custom:
		return nil, nil
	}
	selector, err := metav1.LabelSelectorAsSelector(w.Pods[0].Selector)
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
func (n *needs) addReferences(ctx context.Context, user *workload.Workload, made []corev1.PodResourceClaimStatus) (err error) {
	var spec corev1.PodSpec
	for _, pods := range user.Pods {
		spec.Volumes, spec.ResourceClaims = append(spec.Volumes, pods.Spec.Volumes...), append(spec.ResourceClaims, pods.Spec.ResourceClaims...)
	}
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

func (n *needs) addNamed(ctx context.Context, user *workload.Workload, kind *kinds.Kind, name string) error {
	key := objectKey{kind.Name, n.namespace, name}
	if !n.isNew(key) {
		return nil
	}
	stored, err := n.Cluster.Get(ctx, kind, n.namespace, name)
	if stored != nil {
		n.addStored(stored, user.Owner)
	} else if err == nil {
		n.reportMissing(key, user.Owner, manifest.Source{}, n.adviceIfMissing)
	}
	return err
}

// addFromTemplate judges the claim that the controller has not made, or not yet.
func (n *needs) addFromTemplate(ctx context.Context, user *workload.Workload, name string) error {
	template, err := n.Cluster.Get(ctx, kinds.ResourceClaimTemplate, n.namespace, name)
	if key := (objectKey{kinds.ResourceClaimTemplate.Name, n.namespace, name}); template != nil {
		n.found = append(n.found, fromTemplate(template, user, 1, manifest.Source{}))
	} else if err == nil && n.isNew(key) {
		n.reportMissing(key, user.Owner, manifest.Source{}, createIt)
	}
	return err
}
