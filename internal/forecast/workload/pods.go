package workload

import (
	"cmp"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Pods describes those of a workload.
type Pods struct {
	Spec *corev1.PodSpec
	// Count is how many run at once. For a DaemonSet, which has one on each node, it is 1.
	Count int32
	// Name takes a replica's position, from 0. Where Kubernetes draws a part of the name, "xxxxx" stands for it.
	Name func(replica int32) string
	// Selector finds the stored Pods, or is nil.
	Selector *metav1.LabelSelector
}

// PodsOf describes no Pods for an object that is no workload.
func PodsOf(workload engine.Object) Pods {
	name := nameOf(workload)
	drawn := func(int32) string { return engine.GeneratedName(name + "-") }
	drawnTwice := func(int32) string { return engine.GeneratedName(drawn(0) + "-") }
	switch w := workload.(type) {
	case *corev1.Pod:
		return Pods{&w.Spec, 1, func(int32) string { return name }, nil}
	case *appsv1.StatefulSet:
		start := int64(cmp.Or(w.Spec.Ordinals, &appsv1.StatefulSetOrdinals{}).Start)
		numbered := func(replica int32) string { return fmt.Sprintf("%s-%d", name, start+int64(replica)) }
		return Pods{&w.Spec.Template.Spec, countOf(w.Spec.Replicas), numbered, w.Spec.Selector}
	case *appsv1.Deployment:
		return Pods{&w.Spec.Template.Spec, countOf(w.Spec.Replicas), drawnTwice, w.Spec.Selector}
	case *appsv1.ReplicaSet:
		return Pods{&w.Spec.Template.Spec, countOf(w.Spec.Replicas), drawn, w.Spec.Selector}
	case *appsv1.DaemonSet:
		return Pods{&w.Spec.Template.Spec, 1, drawn, w.Spec.Selector}
	case *batchv1.Job:
		return Pods{&w.Spec.Template.Spec, parallelismOf(&w.Spec), drawn, w.Spec.Selector}
	case *batchv1.CronJob:
		return Pods{&w.Spec.JobTemplate.Spec.Template.Spec, parallelismOf(&w.Spec.JobTemplate.Spec), drawnTwice, nil}
	case *corev1.PodTemplate:
		return Pods{&w.Template.Spec, 0, drawn, nil}
	case *corev1.ReplicationController:
		return Pods{&cmp.Or(w.Spec.Template, &corev1.PodTemplateSpec{}).Spec, countOf(w.Spec.Replicas), drawn, &metav1.LabelSelector{MatchLabels: w.Spec.Selector}}
	default:
		return Pods{&corev1.PodSpec{}, 0, drawn, nil}
	}
}

func countOf(replicas *int32) int32 { return max(0, *cmp.Or(replicas, new(int32(1)))) }

func parallelismOf(job *batchv1.JobSpec) int32 {
	return min(countOf(job.Parallelism), countOf(cmp.Or(job.Completions, job.Parallelism)))
}
