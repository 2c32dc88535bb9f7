package forecast

import (
	"cmp"
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	resourcev1 "k8s.io/api/resource/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Devices answers a valid DeviceClassReview that caller asks.
func Devices(ctx context.Context, e *engine.Engine, caller authenticationv1.UserInfo, review *reviewv1.DeviceClassReview) (reviewv1.DeviceClassReviewStatus, error) {
	spec := &review.Spec
	e, request, err := begin(ctx, e, caller, review.Namespace, &spec.Inspection)
	if err != nil {
		return reviewv1.DeviceClassReviewStatus{}, err
	}
	object := newDeviceObject(spec)
	object.SetNamespace(review.Namespace)
	defaultRequests(engine.DeviceRequests(object))
	result, err := e.Devices(ctx, engine.Admit, engine.DeviceRequest{Request: request, Object: object})
	status := reviewv1.DeviceClassReviewStatus{Verdict: result.Verdict, Classes: result.Classes}
	status.Claim, _ = result.Mutated.(*resourcev1.ResourceClaim)
	status.Template, _ = result.Mutated.(*resourcev1.ResourceClaimTemplate)
	return status, err
}

func newDeviceObject(spec *reviewv1.DeviceClassReviewSpec) engine.Object {
	version := resourcev1.SchemeGroupVersion.String()
	if spec.Template != nil {
		template := spec.Template.DeepCopy()
		template.APIVersion, template.Kind = cmp.Or(template.APIVersion, version), "ResourceClaimTemplate"
		asNew(&template.ObjectMeta)
		return template
	}
	claim := spec.Claim.DeepCopy()
	if claim == nil {
		claim = ClaimFor(spec.ClassNames)
	}
	claim.APIVersion, claim.Kind = cmp.Or(claim.APIVersion, version), "ResourceClaim"
	asNew(&claim.ObjectMeta)
	claim.Status = resourcev1.ResourceClaimStatus{}
	return claim
}

// ClaimFor returns a claim that requests one device of each class.
func ClaimFor(classNames []string) *resourcev1.ResourceClaim {
	claim := &resourcev1.ResourceClaim{}
	for i, name := range classNames {
		claim.Spec.Devices.Requests = append(claim.Spec.Devices.Requests, resourcev1.DeviceRequest{
			Name:    fmt.Sprintf("request-%d", i),
			Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: name},
		})
	}
	return claim
}

// defaultRequests sets the API's defaults.
func defaultRequests(requests []resourcev1.DeviceRequest) {
	fill := func(mode *resourcev1.DeviceAllocationMode, count *int64, tolerations []resourcev1.DeviceToleration) {
		if *mode = cmp.Or(*mode, resourcev1.DeviceAllocationModeExactCount); *mode == resourcev1.DeviceAllocationModeExactCount {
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
