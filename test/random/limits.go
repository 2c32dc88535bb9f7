package random

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

func (w *World) gibibytes(least, most int) resource.Quantity {
	return resource.MustParse(fmt.Sprint(least+w.IntN(most-least+1), "Gi"))
}

func (w *World) number(least, most int) resource.Quantity {
	return resource.MustParse(fmt.Sprint(least + w.IntN(most-least+1)))
}

// Quotas returns ResourceQuotas for the namespace, with every kind of limit that a claim counts against.
func (w *World) Quotas(namespace string) (quotas []*corev1.ResourceQuota) {
	for i := range 1 + w.IntN(2) {
		quota := &corev1.ResourceQuota{TypeMeta: typeOf("v1", "ResourceQuota"), ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("quota-", i)}}
		quota.Spec.Hard = corev1.ResourceList{}
		for range 1 + w.IntN(4) {
			byClass := w.class() + ".storageclass.storage.k8s.io/"
			name, amount := oneOf(w, "requests.storage", byClass+"requests.storage"), w.gibibytes(5, 30)
			if w.chance(70) {
				amount = w.number(1, 6)
				name = oneOf(w, "persistentvolumeclaims", "count/persistentvolumeclaims", byClass+"persistentvolumeclaims", "count/resourceclaims.resource.k8s.io",
					"count/resourceclaimtemplates.resource.k8s.io", w.class()+corev1.ResourceClaimsPerClass, w.name("fast")+corev1.ResourceClaimsPerClass, "pods")
			}
			quota.Spec.Hard[corev1.ResourceName(name)] = amount
		}
		if w.chance(25) {
			scope := corev1.ScopedResourceSelectorRequirement{ScopeName: corev1.ResourceQuotaScopeVolumeAttributesClass, Operator: oneOf(w, corev1.ScopeSelectorOpExists, corev1.ScopeSelectorOpDoesNotExist)}
			if w.chance(60) {
				scope.Operator, scope.Values = oneOf(w, corev1.ScopeSelectorOpIn, corev1.ScopeSelectorOpNotIn), []string{"gold"}
			}
			quota.Spec.Hard = corev1.ResourceList{corev1.ResourceRequestsStorage: w.gibibytes(2, 12)}
			quota.Spec.ScopeSelector = &corev1.ScopeSelector{MatchExpressions: []corev1.ScopedResourceSelectorRequirement{scope}}
		}
		quotas = append(quotas, quota)
	}
	return quotas
}

// LimitRange returns one for the namespace's PersistentVolumeClaims.
func (w *World) LimitRange(namespace string) *corev1.LimitRange {
	limit := corev1.LimitRangeItem{Type: corev1.LimitTypePersistentVolumeClaim, Max: corev1.ResourceList{corev1.ResourceStorage: w.gibibytes(5, 12)}}
	if w.chance(40) {
		limit.Min = corev1.ResourceList{corev1.ResourceStorage: w.gibibytes(1, 2)}
	}
	return &corev1.LimitRange{
		TypeMeta: typeOf("v1", "LimitRange"), ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "sizes"},
		Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{limit}},
	}
}

// SizedClaim returns a valid PersistentVolumeClaim of any size, which seldom names a volume.
func (w *World) SizedClaim() *corev1.PersistentVolumeClaim {
	claim := w.VolumeClaim()
	claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: oneOf(w, w.gibibytes(1, 7), w.gibibytes(1, 4), resource.MustParse("1.1Gi"))}
	claim.Spec.VolumeAttributesClassName = oneOf(w, nil, nil, new("gold"), new("silver"))
	if w.chance(80) {
		claim.Spec.VolumeName = ""
	}
	return claim
}

// Spoil makes one of the mistakes that people make. Some of them are none to Kubernetes.
func (w *World) Spoil(object engine.Object) {
	mistakes := []func(){
		func() { object.SetName("Bad_Name") },
		func() { object.SetLabels(map[string]string{"tier": "no spaces"}) },
	}
	if claim, isStorage := object.(*corev1.PersistentVolumeClaim); isStorage {
		spec := &claim.Spec
		mistakes = append(mistakes,
			func() { spec.AccessModes = nil },
			func() {
				spec.AccessModes = []corev1.PersistentVolumeAccessMode{oneOf(w, "ReadWriteOne", corev1.ReadWriteOncePod)}
			},
			func() {
				spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod, corev1.ReadOnlyMany}
			},
			func() {
				spec.Resources.Requests = oneOf(w, nil, corev1.ResourceList{corev1.ResourceStorage: w.number(-1, 1)})
			},
			func() { spec.StorageClassName = new("Fast Disk") },
			func() { spec.VolumeMode = new(oneOf(w, "block", corev1.PersistentVolumeBlock)) },
			func() {
				spec.DataSource, spec.DataSourceRef = nil, &corev1.TypedObjectReference{Kind: "VolumeSnapshot", Name: "nightly"}
			},
			func() {
				spec.DataSource, spec.DataSourceRef = &corev1.TypedLocalObjectReference{Kind: "VolumeSnapshot", Name: "nightly"}, nil
			},
		)
	} else if requests := engine.DeviceRequests(object); len(requests) > 0 && requests[0].Exactly != nil {
		exactly := requests[0].Exactly
		selecting := func(expression string) []resourcev1.DeviceSelector {
			return []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: expression}}}
		}
		mistakes = append(mistakes,
			func() { exactly.Count = oneOf[int64](w, -1, 40) },
			func() { exactly.AllocationMode = oneOf(w, "Some", resourcev1.DeviceAllocationModeAll) },
			func() { exactly.AdminAccess = new(w.chance(80)) },
			func() {
				exactly.Selectors = selecting(oneOf(w, "device.driver ==", "device.driver", "device.driver == 'a'"))
			},
			func() { requests[0].Name = oneOf(w, "", "GPU", "r1") },
			func() { requests[0].Exactly = nil },
		)
	}
	oneOf(w, mistakes...)()
}

// Edit changes a stored claim: mostly its size.
func (w *World) Edit(object engine.Object) {
	edits := []func(){func() { object.SetLabels(w.labels()) }}
	if claim, isStorage := object.(*corev1.PersistentVolumeClaim); isStorage {
		spec := &claim.Spec
		resize := func() { spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: w.gibibytes(1, 14)} }
		edits = append(edits, resize, resize, resize, resize, resize, resize,
			func() { spec.StorageClassName = oneOf(w, nil, new(w.class())) },
			func() { spec.VolumeAttributesClassName = new(w.class()) },
			func() { spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany} },
			func() { spec.VolumeMode = new(corev1.PersistentVolumeBlock) },
			func() { spec.Selector = oneOf(w, nil, w.selector()) },
			func() { claim.Annotations = map[string]string{corev1.BetaStorageClassAnnotation: w.class()} },
		)
	} else if requests := engine.DeviceRequests(object); len(requests) > 0 && requests[0].Exactly != nil {
		edits = append(edits, func() { requests[0].Exactly.Count = w.Int64N(3) }, func() { requests[0].Exactly.DeviceClassName = oneOf(w, "", w.class()) })
	}
	oneOf(w, edits...)()
}
