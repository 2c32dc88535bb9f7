package workload

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// mustSurge reports whether applying the workload starts a roll-out that ends no old Pod until a
// new one is ready. Without room for that one Pod's claims, it hangs. A roll-out that may end a Pod
// first gets by without any.
func mustSurge(written, stored engine.Object) bool {
	switch old := stored.(type) {
	case *appsv1.Deployment:
		spec, err := forecast.ApplySpec(&written.(*appsv1.Deployment).Spec, &old.Spec, old)
		rolling := cmp.Or(spec.Strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{})
		quarter, replicas := new(intstr.FromString("25%")), countOf(spec.Replicas)
		// If both come to nothing, Kubernetes lets one Pod be unavailable.
		onlySurges := scaled(cmp.Or(rolling.MaxUnavailable, quarter), replicas, false) == 0 && scaled(cmp.Or(rolling.MaxSurge, quarter), replicas, true) > 0
		rolls := spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType && !spec.Paused
		return err == nil && rolls && onlySurges && differ(&spec.Template, &old.Spec.Template)
	case *appsv1.DaemonSet:
		spec, err := forecast.ApplySpec(&written.(*appsv1.DaemonSet).Spec, &old.Spec, old)
		rolling := cmp.Or(spec.UpdateStrategy.RollingUpdate, &appsv1.RollingUpdateDaemonSet{})
		rolls := spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType
		return err == nil && rolls && scaled(rolling.MaxSurge, 1, true) > 0 && differ(&spec.Template, &old.Spec.Template)
	default:
		return false
	}
}

func scaled(share *intstr.IntOrString, pods int32, roundUp bool) int {
	count, _ := intstr.GetScaledValueFromIntOrPercent(share, int(pods), roundUp) // A missing or invalid one counts as none.
	return count
}

func differ(a, b *corev1.PodTemplateSpec) bool { return !equality.Semantic.DeepEqual(a, b) }
