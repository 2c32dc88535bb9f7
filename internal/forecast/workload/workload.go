// Package workload knows the claims that controllers make for a workload and its Pods.
package workload

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

// The users that Kubernetes' controllers are, with kube-controller-manager's --use-service-account-credentials.
const (
	statefulSetController     = "system:serviceaccount:kube-system:statefulset-controller"
	EphemeralVolumeController = "system:serviceaccount:kube-system:ephemeral-volume-controller"
	ResourceClaimController   = "system:serviceaccount:kube-system:resource-claim-controller"
	scheduler                 = "system:kube-scheduler"
)

// Workload is what an object makes controllers create.
type Workload struct {
	Namespace string
	// Owner is the object, as "Kind/name".
	Owner string
	// Own are the claims that its own controller makes.
	Own  []Claim
	Pods []Pods
	// Unforeseen says what else it may claim.
	Unforeseen []string
	// OnUnknownNodes is set for a DaemonSet that has not yet said on how many nodes it runs. It counts as one Pod.
	OnUnknownNodes bool

	object engine.Object
}

// Claim is a claim that a controller will create.
type Claim struct {
	Object     engine.Object
	Controller string
	// Owner is the workload, as "Kind/name".
	Owner string
	// Replicas is the number of such claims, and NameOf gives the name of each, from 0.
	Replicas int32
	NameOf   func(replica int32) string
	// Remade is set if each new Pod or run gets a new claim, so that the present one spares nothing.
	Remade bool
	// Running is how many such Remade claims the stored workload has already.
	Running int32
	// Resized is set if the controller grows a stored claim to the workload's size.
	Resized bool
	// Partial is set if the controller fills in required fields that cannot be foreseen.
	Partial bool
	// Notes say where the real claim may differ.
	Notes []string
}

// New returns a workload that makes nothing yet.
func New(object engine.Object) *Workload {
	return &Workload{Namespace: object.GetNamespace(), Owner: Describe(object), object: object}
}

// Of describes one of Kubernetes' own workloads. stored is the cluster's copy, or nil.
func Of(object, stored engine.Object) *Workload {
	w, pods := New(object), podsOf(object)
	if daemons, isDaemonSet := object.(*appsv1.DaemonSet); isDaemonSet {
		nodes := nodesOf(daemons, stored)
		pods.Count, w.OnUnknownNodes = max(1, nodes), nodes == 0
	} else if stored != nil && pods.leavesCountOpen {
		pods.Count = podsOf(stored).Count
	}
	w.Pods = []Pods{pods}
	set, isSet := object.(*appsv1.StatefulSet)
	if !isSet {
		return w
	}
	for _, template := range set.Spec.VolumeClaimTemplates {
		claim := w.VolumeClaim(&template.ObjectMeta, &template.Spec, statefulSetController, pods.Count, func(replica int32) string {
			return template.Name + "-" + pods.Name(replica)
		})
		if selector := set.Spec.Selector; selector != nil && len(selector.MatchLabels) > 0 {
			claim.Object.SetLabels(labels.Merge(template.Labels, selector.MatchLabels))
		}
		w.Own = append(w.Own, claim)
	}
	return w
}

// VolumeClaim returns the claims that the controller makes from a template.
func (w *Workload) VolumeClaim(meta *metav1.ObjectMeta, spec *corev1.PersistentVolumeClaimSpec, controller string, replicas int32, nameOf func(int32) string) Claim {
	object := &corev1.PersistentVolumeClaim{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"},
		ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: nameOf(0), Labels: meta.Labels, Annotations: meta.Annotations},
		Spec:       *spec,
	}
	return Claim{Object: object, Controller: controller, Owner: w.Owner, Replicas: replicas, NameOf: nameOf}
}

// Claims returns those of the workload and its Pods, apart from the ClaimsByTemplate. With nil
// classes, it leaves out those for extended resources too.
func (w *Workload) Claims(classes DeviceClasses) []Claim {
	claims := slices.Clone(w.Own)
	for _, pods := range w.Pods {
		for _, volume := range pods.Spec.Volumes {
			if volume.Ephemeral == nil || volume.Ephemeral.VolumeClaimTemplate == nil {
				continue
			}
			template := volume.Ephemeral.VolumeClaimTemplate
			claim := w.VolumeClaim(&template.ObjectMeta, &template.Spec, EphemeralVolumeController, pods.Count, func(replica int32) string {
				return pods.Name(replica) + "-" + volume.Name
			})
			claim.Object.SetOwnerReferences(ownedBy(pods.Name(0)))
			claim.Remade, claim.Notes = !pods.isBare, pods.Notes
			claims = append(claims, claim)
		}
		if claim, made := w.extendedClaim(pods, classes); made {
			claims = append(claims, claim)
		}
	}
	return claims
}

// Describe gives "Kind/name".
func Describe(object engine.Object) string {
	return object.GetObjectKind().GroupVersionKind().Kind + "/" + NameOf(object)
}

// NameOf is engine.NameOf, with a stand-in for an object that has no name at all.
func NameOf(object engine.Object) string {
	return cmp.Or(engine.NameOf(object), engine.Drawn)
}

func ownedBy(pod string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod, UID: engine.Drawn, Controller: new(true), BlockOwnerDeletion: new(true)}}
}
