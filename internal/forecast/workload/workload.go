// Package workload knows the claims that Kubernetes' controllers make.
package workload

import (
	"cmp"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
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
	// Replicas is the number of Pods that each get such a claim, and NameOf gives its name for each, from 0.
	Replicas int32
	NameOf   func(replica int32) string
	// Remade is set if each new Pod gets a new claim, so that the present one spares nothing.
	Remade bool
}

// Claims returns the PersistentVolumeClaims of a workload's first Pod.
func Claims(workload engine.Object) (claims []Claim) {
	pods := PodsOf(workload)
	add := func(controller, prefix, suffix string, meta *metav1.ObjectMeta, spec *corev1.PersistentVolumeClaimSpec) *corev1.PersistentVolumeClaim {
		nameOf := func(replica int32) string { return prefix + pods.Name(replica) + suffix }
		claim := &corev1.PersistentVolumeClaim{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"},
			ObjectMeta: metav1.ObjectMeta{Namespace: workload.GetNamespace(), Name: nameOf(0), Labels: maps.Clone(meta.Labels), Annotations: meta.Annotations},
			Spec:       *spec,
		}
		added := Claim{Object: claim, Controller: controller, Owner: Describe(workload), Replicas: pods.Count, NameOf: nameOf}
		_, isPod := workload.(*corev1.Pod)
		added.Remade = controller == EphemeralVolumeController && !isPod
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
	for _, volume := range pods.Spec.Volumes {
		if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
			template := volume.Ephemeral.VolumeClaimTemplate
			add(EphemeralVolumeController, "", "-"+volume.Name, &template.ObjectMeta, &template.Spec).OwnerReferences = ownedBy(pods.Name(0))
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

// ClaimsByTemplate counts the claims that a workload's Pods get from each ResourceClaimTemplate.
func ClaimsByTemplate(workload engine.Object) map[string]int64 {
	pods, counts := PodsOf(workload), map[string]int64{}
	for _, claim := range pods.Spec.ResourceClaims {
		if name := claim.ResourceClaimTemplateName; name != nil {
			counts[*name] += int64(pods.Count)
		}
	}
	return counts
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
	return []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod, UID: "xxxxx", Controller: new(true), BlockOwnerDeletion: new(true)}}
}
