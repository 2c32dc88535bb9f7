package engine

import (
	"math"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apiservercel "k8s.io/apiserver/pkg/cel"
)

// allDevices is what a request for all devices counts as. It is above any limit, and safe to calculate with.
const allDevices = math.MaxInt32

// claimFields are those of the variable claim. Each is declared by itself, so that a misspelt one does not compile.
var claimFields = map[string]struct {
	celType *cel.Type
	of      func(Object) ref.Val
}{
	"claim.storageClass": {cel.StringType, func(claim Object) ref.Val {
		name, _ := StorageClassOf(storagePartOf(claim))
		return types.String(name)
	}},
	"claim.size": {apiservercel.QuantityType, func(claim Object) ref.Val {
		return apiservercel.Quantity{Quantity: storagePartOf(claim).Spec.Resources.Requests.Storage()}
	}},
	"claim.accessModes": {cel.ListType(cel.StringType), func(claim Object) ref.Val {
		return types.NewDynamicList(types.DefaultTypeAdapter, storagePartOf(claim).Spec.AccessModes)
	}},
	"claim.deviceCount": {cel.IntType, func(claim Object) ref.Val { return types.Int(deviceCount(claim)) }},
}

// storagePartOf returns an empty claim for one that asks for devices.
func storagePartOf(object Object) *corev1.PersistentVolumeClaim {
	if claim, isStorage := object.(*corev1.PersistentVolumeClaim); isStorage {
		return claim
	}
	return &corev1.PersistentVolumeClaim{}
}

// deviceCount is the most devices that the claim could get.
func deviceCount(claim Object) (total int64) {
	count := func(mode resourcev1.DeviceAllocationMode, count int64) int64 {
		if mode != "" && mode != resourcev1.DeviceAllocationModeExactCount {
			return allDevices
		}
		return min(max(count, 1), allDevices)
	}
	for _, request := range DeviceRequests(claim) {
		var most int64
		if exactly := request.Exactly; exactly != nil {
			most = count(exactly.AllocationMode, exactly.Count)
		}
		for _, alternative := range request.FirstAvailable {
			most = max(most, count(alternative.AllocationMode, alternative.Count))
		}
		total = min(total+most, allDevices)
	}
	return total
}
