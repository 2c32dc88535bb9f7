package engine

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/equality"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// The Judges of device claims fill in a Tenant's default class, and forbid the classes that its
// list or its rules do not allow.
var (
	ResourceClaims         Judge = deviceClaims{"resourceclaims"}
	ResourceClaimTemplates Judge = deviceClaims{"resourceclaimtemplates"}
)

type deviceClaims struct{ plural string }

func (j deviceClaims) resource() string { return j.plural }

// canRefuse is false for an update, since requests are immutable.
func (deviceClaims) canRefuse(request *ClaimRequest) bool { return request.creates() }

func (deviceClaims) classes(claim Object) (classes []reviewv1.ClassVerdict) {
	for reference := range References(claim) {
		classes = append(classes, reviewv1.ClassVerdict{Name: *reference.Class, Request: reference.Name})
	}
	return classes
}

func (deviceClaims) mutate(v *evaluation, request *ClaimRequest) (Object, error) {
	if request.creates() {
		return v.withDefaultClass(request.Object), nil
	}
	replay := v.replayAsCreation(request.Object)
	mutated := replay.withDefaultClass(request.Object)
	if mutated == nil || !equality.Semantic.DeepEqual(DeviceRequests(mutated), DeviceRequests(request.Old)) {
		return nil, replay.err
	}
	return mutated, nil
}

// withDefaultClass returns a copy with the first applicable default in every empty class, or nil.
func (v *evaluation) withDefaultClass(claim Object) Object {
	incomplete := false
	for reference := range References(claim) {
		incomplete = incomplete || *reference.Class == ""
	}
	if !incomplete {
		v.trace.leaveUnconsulted(tenant.TopicDeviceDefault, "every request names its class")
		return nil
	}
	class := v.firstDefault(tenant.TopicDeviceDefault)
	if class == "" {
		return nil
	}
	mutated := claim.DeepCopyObject().(Object)
	for reference := range References(mutated) {
		*reference.Class = cmp.Or(*reference.Class, class)
	}
	return mutated
}
