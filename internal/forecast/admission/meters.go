package admission

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiadmission "k8s.io/apiserver/pkg/admission"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/apiserver/pkg/quota/v1/generic"
	binder "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/internal/kinds"
)

// meter tells Kubernetes' quota library what one kind of claim counts against. The library's own
// evaluator counts the objects, and the meter adds the rest.
type meter struct {
	quota.Evaluator
	kind *kinds.Kind
	// measures is true for the names that amounts can return.
	measures func(corev1.ResourceName) bool
	amounts  func(runtime.Object) corev1.ResourceList
	inScope  generic.MatchesScopeFunc
	// times is the number of such claims.
	times int64
}

func newMeter(kind *kinds.Kind, countAlias corev1.ResourceName) *meter {
	return &meter{
		Evaluator: generic.NewObjectCountEvaluator(schema.GroupResource{Group: kind.Best().Group, Resource: kind.Resource}, nil, countAlias),
		kind:      kind, inScope: generic.MatchesNoScopeFunc, times: 1,
		measures: func(corev1.ResourceName) bool { return false },
		amounts:  func(runtime.Object) corev1.ResourceList { return nil },
	}
}

func (m *meter) multiplied(times int32) *meter {
	copied := *m
	copied.times = int64(times)
	return &copied
}

func (m *meter) Handles(apiadmission.Attributes) bool { return true }

func (m *meter) Matches(resourceQuota *corev1.ResourceQuota, claim runtime.Object) (bool, error) {
	return generic.Matches(resourceQuota, claim, m.MatchingResources, m.inScope)
}

func (m *meter) MatchingResources(names []corev1.ResourceName) []corev1.ResourceName {
	matching := m.Evaluator.MatchingResources(names)
	for _, name := range names {
		if m.measures(name) {
			matching = append(matching, name)
		}
	}
	return matching
}

func (m *meter) Usage(claim runtime.Object) (corev1.ResourceList, error) {
	usage, err := m.Evaluator.Usage(claim)
	maps.Copy(usage, m.amounts(claim))
	for name, amount := range usage {
		amount.Mul(m.times)
		usage[name] = amount
	}
	return usage, err
}

const byStorageClass = ".storageclass.storage.k8s.io/"

var (
	templateMeter = newMeter(kinds.ResourceClaimTemplate, "")
	volumeMeter   = newVolumeMeter()
	deviceMeter   = newDeviceMeter()
)

func newVolumeMeter() *meter {
	m := newMeter(kinds.PersistentVolumeClaim, corev1.ResourcePersistentVolumeClaims)
	m.measures = func(name corev1.ResourceName) bool {
		return name == corev1.ResourceRequestsStorage || strings.Contains(string(name), byStorageClass)
	}
	m.amounts, m.inScope = volumeAmounts, isInAttributesScope
	return m
}

func volumeAmounts(object runtime.Object) corev1.ResourceList {
	claim := object.(*corev1.PersistentVolumeClaim)
	size := claim.Spec.Resources.Requests.Storage().DeepCopy()
	// Taking back an expansion that has begun frees no quota.
	if allocated := claim.Status.AllocatedResources.Storage(); allocated.Cmp(size) > 0 {
		size = allocated.DeepCopy()
	}
	size.RoundUp(0)
	amounts := corev1.ResourceList{corev1.ResourceRequestsStorage: size}
	if class := binder.GetPersistentVolumeClaimClass(claim); class != "" {
		prefix := corev1.ResourceName(class + byStorageClass)
		amounts[prefix+corev1.ResourceRequestsStorage] = size.DeepCopy()
		amounts[prefix+corev1.ResourcePersistentVolumeClaims] = *resource.NewQuantity(1, resource.DecimalSI)
	}
	return amounts
}

// isInAttributesScope knows the one scope that claims can be in. A claim is in it by the class that
// it asks for, has, or is being changed to.
func isInAttributesScope(scope corev1.ScopedResourceSelectorRequirement, object runtime.Object) (bool, error) {
	claim := object.(*corev1.PersistentVolumeClaim)
	classes := []string{ptr.Deref(claim.Spec.VolumeAttributesClassName, ""), ptr.Deref(claim.Status.CurrentVolumeAttributesClassName, "")}
	if change := claim.Status.ModifyVolumeStatus; change != nil {
		classes = append(classes, change.TargetVolumeAttributesClassName)
	}
	classes = slices.DeleteFunc(classes, func(class string) bool { return class == "" })
	isListed := func(class string) bool { return slices.Contains(scope.Values, class) }
	switch {
	case scope.ScopeName != corev1.ResourceQuotaScopeVolumeAttributesClass:
		return false, nil
	case scope.Operator == corev1.ScopeSelectorOpIn:
		return slices.ContainsFunc(classes, isListed), nil
	case scope.Operator == corev1.ScopeSelectorOpNotIn:
		return len(classes) == 0 || len(slices.DeleteFunc(classes, isListed)) > 0, nil
	default:
		return (scope.Operator == corev1.ScopeSelectorOpExists) == (len(classes) > 0), nil
	}
}

func newDeviceMeter() *meter {
	m := newMeter(kinds.ResourceClaim, "")
	m.measures = func(name corev1.ResourceName) bool {
		return strings.HasSuffix(string(name), corev1.ResourceClaimsPerClass)
	}
	m.amounts = deviceAmounts
	return m
}

// deviceAmounts charges the worst case: for each request, the most that it could take of each class.
func deviceAmounts(object runtime.Object) corev1.ResourceList {
	type use struct {
		request int
		class   string
	}
	most := map[use]int64{}
	for _, a := range forecast.Alternatives(object.(*resourcev1.ResourceClaim).Spec.Devices.Requests) {
		count := max(a.Count, 1)
		if a.AllocationMode == resourcev1.DeviceAllocationModeAll {
			count = resourcev1.AllocationResultsMaxSize
		}
		key := use{a.Request, a.DeviceClassName}
		most[key] = max(most[key], count)
	}
	amounts := corev1.ResourceList{}
	for key, count := range most {
		name := corev1.ResourceName(key.class + corev1.ResourceClaimsPerClass)
		sum := resource.NewQuantity(count, resource.DecimalSI)
		sum.Add(amounts[name])
		amounts[name] = *sum
	}
	return amounts
}
