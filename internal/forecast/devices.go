package forecast

import (
	"cmp"

	resourcev1 "k8s.io/api/resource/v1"
)

// SubmitResourceClaim returns a copy of a new claim as the first webhook would see it.
func SubmitResourceClaim(written *resourcev1.ResourceClaim, namespace string) *resourcev1.ResourceClaim {
	claim := written.DeepCopy()
	claim.APIVersion, claim.Kind = cmp.Or(claim.APIVersion, resourcev1.SchemeGroupVersion.String()), "ResourceClaim"
	asNew(&claim.ObjectMeta)
	claim.Namespace, claim.Status = namespace, resourcev1.ResourceClaimStatus{}
	defaultRequests(claim.Spec.Devices.Requests)
	return claim
}

// SubmitTemplate returns a copy of a new template as the first webhook would see it.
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
