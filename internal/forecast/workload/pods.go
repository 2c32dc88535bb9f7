package workload

import (
	"cmp"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Pods describes those of a workload.
type Pods struct {
	Spec *corev1.PodSpec
	// Count is how many run at once.
	Count int32
	// Name takes a replica's position, from 0. Where Kubernetes draws a part of the name, "xxxxx" stands for it.
	Name func(replica int32) string
	// Selector finds the stored Pods, or is nil.
	Selector *metav1.LabelSelector
	// Notes say where the real Pods may differ.
	Notes []string
	// isBare is set for a Pod that no workload replaces.
	isBare bool
	// leavesCountOpen is set for a manifest without replicas, whose number an autoscaler keeps.
	leavesCountOpen bool
}

// podsOf describes no Pods for an object that is no workload.
func podsOf(object engine.Object) Pods {
	name := NameOf(object)
	drawn := func(int32) string { return engine.GeneratedName(name + "-") }
	drawnTwice := func(int32) string { return engine.GeneratedName(drawn(0) + "-") }
	switch w := object.(type) {
	case *corev1.Pod:
		return Pods{Spec: &w.Spec, Count: 1, Name: func(int32) string { return name }, isBare: true}
	case *appsv1.StatefulSet:
		start := int64(cmp.Or(w.Spec.Ordinals, &appsv1.StatefulSetOrdinals{}).Start)
		numbered := func(replica int32) string { return fmt.Sprintf("%s-%d", name, start+int64(replica)) }
		return Pods{Spec: &w.Spec.Template.Spec, Count: countOf(w.Spec.Replicas), Name: numbered, Selector: w.Spec.Selector, leavesCountOpen: w.Spec.Replicas == nil}
	case *appsv1.Deployment:
		return Pods{Spec: &w.Spec.Template.Spec, Count: countOf(w.Spec.Replicas), Name: drawnTwice, Selector: w.Spec.Selector, leavesCountOpen: w.Spec.Replicas == nil}
	case *appsv1.ReplicaSet:
		return Pods{Spec: &w.Spec.Template.Spec, Count: countOf(w.Spec.Replicas), Name: drawn, Selector: w.Spec.Selector}
	case *appsv1.DaemonSet:
		return Pods{Spec: &w.Spec.Template.Spec, Count: 1, Name: drawn, Selector: w.Spec.Selector}
	case *batchv1.Job:
		return Pods{Spec: &w.Spec.Template.Spec, Count: parallelismOf(&w.Spec), Name: drawn, Selector: w.Spec.Selector}
	case *batchv1.CronJob:
		return Pods{Spec: &w.Spec.JobTemplate.Spec.Template.Spec, Count: parallelismOf(&w.Spec.JobTemplate.Spec), Name: drawnTwice}
	case *corev1.PodTemplate:
		return Pods{Spec: &w.Template.Spec, Count: 0, Name: drawn}
	case *corev1.ReplicationController:
		return Pods{Spec: &cmp.Or(w.Spec.Template, &corev1.PodTemplateSpec{}).Spec, Count: countOf(w.Spec.Replicas), Name: drawn, Selector: &metav1.LabelSelector{MatchLabels: w.Spec.Selector}}
	default:
		return Pods{Spec: &corev1.PodSpec{}, Name: drawn}
	}
}

// nodesOf is 0 if the number cannot be told: for a new DaemonSet, and for one that moves to other nodes.
func nodesOf(written *appsv1.DaemonSet, stored engine.Object) int32 {
	old, exists := stored.(*appsv1.DaemonSet)
	if !exists {
		// One from a backup has its status.
		return written.Status.DesiredNumberScheduled
	}
	placement := func(daemons *appsv1.DaemonSet) corev1.PodSpec {
		spec := &daemons.Spec.Template.Spec
		return corev1.PodSpec{NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations}
	}
	if !equality.Semantic.DeepEqual(placement(written), placement(old)) {
		return 0
	}
	return old.Status.DesiredNumberScheduled
}

func countOf(replicas *int32) int32 { return max(0, ptr.Deref(replicas, 1)) }

func parallelismOf(job *batchv1.JobSpec) int32 {
	return min(countOf(job.Parallelism), countOf(cmp.Or(job.Completions, job.Parallelism)))
}
