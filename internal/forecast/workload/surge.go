package workload

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

// mustSurge reports whether applying the workload starts a roll-out that ends no old Pod until a
// new one is ready. Without room for that one Pod's claims, it hangs. A roll-out that may end a Pod
// first gets by without any.
func mustSurge(written, stored engine.Object, pods int32) bool {
	switch w := written.(type) {
	case *appsv1.Deployment:
		rolling := cmp.Or(w.Spec.Strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{})
		quarter := new(intstr.FromString("25%"))
		// If both come to nothing, Kubernetes lets one Pod be unavailable.
		onlySurges := scaled(cmp.Or(rolling.MaxUnavailable, quarter), pods, false) == 0 && scaled(cmp.Or(rolling.MaxSurge, quarter), pods, true) > 0
		rolls := w.Spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType && !w.Spec.Paused
		return rolls && onlySurges && changes(w, &w.Spec.Template, &stored.(*appsv1.Deployment).Spec.Template)
	case *appsv1.DaemonSet:
		rolling := cmp.Or(w.Spec.UpdateStrategy.RollingUpdate, &appsv1.RollingUpdateDaemonSet{})
		rolls := w.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType
		return rolls && scaled(rolling.MaxSurge, pods, true) > 0 && changes(w, &w.Spec.Template, &stored.(*appsv1.DaemonSet).Spec.Template)
	default:
		return false
	}
}

func scaled(share *intstr.IntOrString, pods int32, roundUp bool) int {
	count, _ := intstr.GetScaledValueFromIntOrPercent(share, int(pods), roundUp) // A missing or invalid one counts as none.
	return count
}

// changes reports whether the workload's template differs from the stored one. A manifest that has
// not been through kube-apiserver lacks the defaults, so there only what it sets is compared.
func changes(workload engine.Object, written, stored *corev1.PodTemplateSpec) bool {
	if workload.GetUID() != "" {
		return !equality.Semantic.DeepEqual(written, stored)
	}
	// As maps, they have no zero for a number that is not set.
	set, setErr := runtime.DefaultUnstructuredConverter.ToUnstructured(written)
	all, allErr := runtime.DefaultUnstructuredConverter.ToUnstructured(stored)
	return setErr != nil || allErr != nil || !equality.Semantic.DeepDerivative(set, all)
}
