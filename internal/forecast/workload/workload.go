// Package workload knows the claims that Kubernetes' controllers make.
package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

// The users that the controllers are, with kube-controller-manager's --use-service-account-credentials.
const (
	statefulSetController     = "system:serviceaccount:kube-system:statefulset-controller"
	EphemeralVolumeController = "system:serviceaccount:kube-system:ephemeral-volume-controller"
	ResourceClaimController   = "system:serviceaccount:kube-system:resource-claim-controller"
)

// Claim is a claim that a controller will create.
type Claim struct {
	Object     engine.Object
	Controller string
	// Owner is the workload, as "Kind/name".
	Owner string
	// Later are the names of the same claim for a StatefulSet's other replicas.
	Later []string
	// Remade is set if each new Pod gets a new claim, so that the present one spares nothing.
	Remade bool
}

// Claims returns the PersistentVolumeClaims of a workload's first Pod. Where Kubernetes draws a
// part of the Pod's name, "xxxxx" stands for it.
func Claims(workload engine.Object) (claims []Claim) {
	pods, pod := podsOf(workload)
	add := func(controller, prefix, suffix string, meta *metav1.ObjectMeta, spec *corev1.PersistentVolumeClaimSpec) *corev1.PersistentVolumeClaim {
		claim := &corev1.PersistentVolumeClaim{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"},
			ObjectMeta: metav1.ObjectMeta{Namespace: workload.GetNamespace(), Name: prefix + pods[0] + suffix, Labels: maps.Clone(meta.Labels), Annotations: meta.Annotations},
			Spec:       *spec,
		}
		added := Claim{Object: claim, Controller: controller, Owner: Describe(workload)}
		_, isPod := workload.(*corev1.Pod)
		added.Remade = controller == EphemeralVolumeController && !isPod
		for _, later := range pods[1:] {
			added.Later = append(added.Later, prefix+later+suffix)
		}
		claims = append(claims, added)
		return claim
	}
	if set, ok := workload.(*appsv1.StatefulSet); ok {
		for _, template := range set.Spec.VolumeClaimTemplates {
			claim := add(statefulSetController, template.Name+"-", "", &template.ObjectMeta, &template.Spec)
			for key, value := range cmp.Or(set.Spec.Selector, &metav1.LabelSelector{}).MatchLabels {
				metav1.SetMetaDataLabel(&claim.ObjectMeta, key, value)
			}
		}
	}
	for _, volume := range pod.Volumes {
		if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
			template := volume.Ephemeral.VolumeClaimTemplate
			add(EphemeralVolumeController, "", "-"+volume.Name, &template.ObjectMeta, &template.Spec).OwnerReferences = ownedBy(pods[0])
		}
	}
	return claims
}

// Describe gives "Kind/name".
func Describe(workload engine.Object) string {
	return workload.GetObjectKind().GroupVersionKind().Kind + "/" + nameOf(workload)
}

func nameOf(workload engine.Object) string {
	return cmp.Or(workload.GetName(), engine.GeneratedName(workload.GetGenerateName()))
}

// TemplateNames returns the ResourceClaimTemplates that a workload's Pods get claims from.
func TemplateNames(workload engine.Object) (names []string) {
	_, pod := podsOf(workload)
	for _, claim := range pod.ResourceClaims {
		if name := claim.ResourceClaimTemplateName; name != nil && !slices.Contains(names, *name) {
			names = append(names, *name)
		}
	}
	return names
}

// podsOf returns the names of a StatefulSet's Pods, or of any other workload's first.
func podsOf(workload engine.Object) ([]string, *corev1.PodSpec) {
	const mostReplicas = 1000
	name := nameOf(workload)
	drawn := []string{engine.GeneratedName(name + "-")}
	drawnTwice := []string{engine.GeneratedName(drawn[0] + "-")}
	switch w := workload.(type) {
	case *corev1.Pod:
		return []string{name}, &w.Spec
	case *appsv1.StatefulSet:
		names := make([]string, min(max(1, *cmp.Or(w.Spec.Replicas, new(int32))), mostReplicas))
		for i := range names {
			names[i] = fmt.Sprintf("%s-%d", name, int(cmp.Or(w.Spec.Ordinals, &appsv1.StatefulSetOrdinals{}).Start)+i)
		}
		return names, &w.Spec.Template.Spec
	case *appsv1.Deployment:
		return drawnTwice, &w.Spec.Template.Spec
	case *batchv1.CronJob:
		return drawnTwice, &w.Spec.JobTemplate.Spec.Template.Spec
	case *appsv1.ReplicaSet:
		return drawn, &w.Spec.Template.Spec
	case *appsv1.DaemonSet:
		return drawn, &w.Spec.Template.Spec
	case *batchv1.Job:
		return drawn, &w.Spec.Template.Spec
	case *corev1.PodTemplate:
		return drawn, &w.Template.Spec
	case *corev1.ReplicationController:
		return drawn, &cmp.Or(w.Spec.Template, &corev1.PodTemplateSpec{}).Spec
	default:
		return drawn, &corev1.PodSpec{}
	}
}

// FromTemplate returns the claim that the ResourceClaimController makes for a Pod.
func FromTemplate(template *resourcev1.ResourceClaimTemplate) *resourcev1.ResourceClaim {
	const pod = "xxxxx"
	claim := &resourcev1.ResourceClaim{
		TypeMeta: metav1.TypeMeta{APIVersion: resourcev1.SchemeGroupVersion.String(), Kind: "ResourceClaim"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: template.Namespace, GenerateName: pod + "-" + template.Name + "-", OwnerReferences: ownedBy(pod),
			Labels: template.Spec.Labels, Annotations: maps.Clone(template.Spec.Annotations),
		},
		Spec: template.Spec.Spec,
	}
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, "resource.kubernetes.io/pod-claim-name", template.Name)
	return claim
}

func ownedBy(pod string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod, Controller: new(true), BlockOwnerDeletion: new(true)}}
}
