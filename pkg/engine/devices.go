package engine

import (
	"cmp"
	"context"
	"fmt"

	admissionv1 "k8s.io/api/admission/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// DeviceRequest is a request to create or update a ResourceClaim or a ResourceClaimTemplate.
type DeviceRequest struct {
	Request
	Object Object
	// Old is the stored object, for an update.
	Old Object
}

// DeviceResult is what admission does with a DeviceRequest.
type DeviceResult struct {
	reviewv1.Verdict
	Classes []reviewv1.ClassVerdict
	// Mutated is set only if mutation changed the object.
	Mutated Object
}

// Devices runs the stages of admission on a ResourceClaim or a ResourceClaimTemplate.
func (e *Engine) Devices(ctx context.Context, stages Stage, request DeviceRequest) (DeviceResult, error) {
	v, err := e.begin(ctx, request.Request)
	if err != nil {
		return DeviceResult{}, err
	}
	if !request.creates() {
		return v.updateDevices(stages, &request)
	}
	result, object, refused := DeviceResult{Verdict: allowed()}, request.Object, v.doubt
	if stages&Mutate != 0 && v.policy != nil {
		if result.Mutated, refused, err = v.defaultDevices(object); err != nil {
			return DeviceResult{}, err
		}
		object = cmp.Or(result.Mutated, object)
	}
	if stages&Validate != 0 {
		if result.Classes, refused, err = v.judgeDevices(asValidated(&v.request, object), refused); err != nil {
			return DeviceResult{}, err
		}
	}
	result.Verdict = refused.verdict()
	if refused == nil && len(result.Classes) == 1 {
		result.Rule = result.Classes[0].Rule
	}
	result.Verdict = v.conclude(result.Verdict)
	return result, nil
}

// updateDevices judges nothing, since requests are immutable. It only puts back the defaults that
// the stored object got, so that the same manifest can be applied twice.
func (v *evaluation) updateDevices(stages Stage, request *DeviceRequest) (DeviceResult, error) {
	v.overlookDoubt()
	result := DeviceResult{Verdict: v.conclude(allowed())}
	if stages&Mutate == 0 || v.policy == nil {
		return result, nil
	}
	v.request.Operation = admissionv1.Create
	mutated, _, err := v.defaultDevices(request.Object)
	if mutated != nil && equality.Semantic.DeepEqual(DeviceRequests(mutated), DeviceRequests(request.Old)) {
		result.Mutated = mutated
	}
	return result, err
}

// defaultDevices returns a copy with the first applicable default in every empty class, or nil.
func (v *evaluation) defaultDevices(object Object) (Object, *denial, error) {
	incomplete := false
	for reference := range References(object) {
		incomplete = incomplete || *reference.Class == ""
	}
	if !incomplete {
		v.leaveUnconsulted(tenant.TopicDeviceDefault, "every request names its class")
		return nil, nil, nil
	}
	v.showDevices(object)
	for _, b := range v.blocks() {
		if !b.speaksOf(tenant.TopicDeviceDefault) {
			continue
		}
		applies, failure, err := v.applies(b)
		if failure != nil || err != nil {
			return nil, failure, err
		}
		if !applies {
			continue
		}
		mutated := object.DeepCopyObject().(Object)
		for reference := range References(mutated) {
			*reference.Class = cmp.Or(*reference.Class, b.DefaultClass)
		}
		v.note(b, reviewv1.StepMatch, true, func() string { return fmt.Sprintf("fills in DeviceClass %q", b.DefaultClass) })
		v.leaveUnconsulted(tenant.TopicDeviceDefault, "an earlier default has filled in every class")
		return mutated, nil, nil
	}
	return nil, nil, nil
}

func (v *evaluation) showDevices(object Object) {
	resource := "resourceclaims"
	if _, ok := object.(*resourcev1.ResourceClaimTemplate); ok {
		resource = "resourceclaimtemplates"
	}
	v.show(resource, object, nil)
}
