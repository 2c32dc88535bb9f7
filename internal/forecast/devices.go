package forecast

import (
	"cmp"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

// SubmitResourceClaim returns a copy of a claim as the first webhook would see it. stored is nil for a new one.
func SubmitResourceClaim(written, stored *resourcev1.ResourceClaim, namespace string) *resourcev1.ResourceClaim {
	claim := written.DeepCopy()
	claim.APIVersion, claim.Kind = cmp.Or(claim.APIVersion, resourcev1.SchemeGroupVersion.String()), "ResourceClaim"
	asNew(&claim.ObjectMeta)
	claim.Namespace, claim.Status = namespace, cmp.Or(stored, &resourcev1.ResourceClaim{}).Status
	defaultRequests(claim.Spec.Devices.Requests)
	return claim
}

// SubmitTemplate returns a copy of a template as the first webhook would see it.
func SubmitTemplate(written *resourcev1.ResourceClaimTemplate, namespace string) *resourcev1.ResourceClaimTemplate {
	template := written.DeepCopy()
	template.APIVersion, template.Kind = cmp.Or(template.APIVersion, resourcev1.SchemeGroupVersion.String()), "ResourceClaimTemplate"
	asNew(&template.ObjectMeta)
	template.Namespace = namespace
	defaultRequests(template.Spec.Spec.Devices.Requests)
	return template
}

// defaultRequests sets the API's defaults.
func defaultRequests(requests []resourcev1.DeviceRequest) {
	fill := func(mode *resourcev1.DeviceAllocationMode, count *int64, tolerations []resourcev1.DeviceToleration) {
		*mode = cmp.Or(*mode, resourcev1.DeviceAllocationModeExactCount)
		if *mode == resourcev1.DeviceAllocationModeExactCount {
			*count = cmp.Or(*count, 1)
		}
		for i := range tolerations {
			tolerations[i].Operator = cmp.Or(tolerations[i].Operator, resourcev1.DeviceTolerationOpEqual)
		}
	}
	for _, request := range requests {
		if exactly := request.Exactly; exactly != nil {
			fill(&exactly.AllocationMode, &exactly.Count, exactly.Tolerations)
		}
		for i := range request.FirstAvailable {
			alternative := &request.FirstAvailable[i]
			fill(&alternative.AllocationMode, &alternative.Count, alternative.Tolerations)
		}
	}
}

// Alternative is one way to meet a request: its exactly, or an entry of its firstAvailable.
type Alternative struct {
	resourcev1.DeviceSubRequest
	// FullName is "request", or "request/alternative".
	FullName string
	// Request indexes the requests. Index is that in firstAvailable, or -1.
	Request, Index int
	AdminAccess    bool
}

// Alternatives lets the two forms of a request be read as one.
func Alternatives(requests []resourcev1.DeviceRequest) (alternatives []Alternative) {
	for i, request := range requests {
		if e := request.Exactly; e != nil {
			alternatives = append(alternatives, Alternative{resourcev1.DeviceSubRequest{
				Name: request.Name, DeviceClassName: e.DeviceClassName, Selectors: e.Selectors,
				AllocationMode: e.AllocationMode, Count: e.Count, Tolerations: e.Tolerations, Capacity: e.Capacity,
			}, request.Name, i, -1, ptr.Deref(e.AdminAccess, false)})
		}
		for j, alternative := range request.FirstAvailable {
			alternatives = append(alternatives, Alternative{alternative, engine.AlternativeName(request.Name, alternative.Name), i, j, false})
		}
	}
	return alternatives
}
