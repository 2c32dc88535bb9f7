package outlook

import (
	"cmp"
	"context"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/internal/state"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// explain finds out why a claim cannot be allocated now, by asking for less and less with every device free.
func (a *attempt) explain(ctx context.Context, wanted *resourcev1.DeviceClaim) (Outlook, error) {
	if possible, err := a.isPossible(ctx, wanted); possible || err != nil {
		return waiting(reviewv1.OutlookDevicesInUse, "the devices that it needs are in use, are on a cordoned node, or go to claims before it; it is allocated when enough are free"), err
	}
	all := forecast.Alternatives(wanted.Requests)
	var notYet Outlook
	for i, request := range wanted.Requests {
		offered, selected := resourcev1.DeviceRequest{Name: request.Name}, resourcev1.DeviceRequest{Name: request.Name}
		for _, alternative := range all {
			if alternative.Request != i {
				continue
			}
			one := alternative.DeviceSubRequest
			one.AllocationMode, one.Count = resourcev1.DeviceAllocationModeExactCount, 1
			selected.FirstAvailable = append(selected.FirstAvailable, one)
			one.Selectors, one.Capacity, one.Tolerations = nil, nil, []resourcev1.DeviceToleration{{Operator: resourcev1.DeviceTolerationOpExists}}
			offered.FirstAvailable = append(offered.FirstAvailable, one)
		}
		isOffered, offeredErr := a.isPossible(ctx, &resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{offered}})
		isSelected, selectedErr := a.isPossible(ctx, &resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{selected}})
		switch err := cmp.Or(offeredErr, selectedErr); {
		case err != nil:
			return nil, err
		case !isOffered:
			notYet = cmp.Or(notYet, waiting(reviewv1.OutlookNoDevicesOffered,
				"no node offers a device of DeviceClass %q yet; it waits for such a node, or for its driver", offered.FirstAvailable[0].DeviceClassName))
		case !isSelected:
			return stuck(reviewv1.OutlookNoDeviceSelected,
				"no device of DeviceClass %q meets the selectors, capacity and tolerations of request %.63q; loosen them", selected.FirstAvailable[0].DeviceClassName, request.Name), nil
		}
	}
	return cmp.Or(notYet, stuck(reviewv1.OutlookNotEnoughDevices,
		"no one node has all the devices that it requests, even with every device free; lower the count, loosen the constraints, or spread the work over several Pods")), nil
}

func (a *attempt) isPossible(ctx context.Context, wanted *resourcev1.DeviceClaim) (bool, error) {
	allocation, _, err := a.allocate(ctx, wanted, state.NoDevicesInUse(), a.devices.Nodes)
	return allocation != nil, err
}

// allocatorFailure leaves the error's text out, since a selector can make that quote any device's attributes.
func allocatorFailure(err error, alternatives []forecast.Alternative) Outlook {
	if strings.Contains(err.Error(), "exceeds the claim limit") {
		return stuck(reviewv1.OutlookAllocationFails, "a claim can have %d devices at most; lower the count", resourcev1.AllocationResultsMaxSize)
	}
	_, after, _ := strings.Cut(err.Error(), "no such key: ")
	key, _, _ := strings.Cut(after, ". ")
	if key != "" && slices.ContainsFunc(expressionsOf(alternatives), func(expression string) bool { return strings.Contains(expression, key) }) {
		return stuck(reviewv1.OutlookAllocationFails, `a selector reads %.63q, which a device lacks, and that fails the whole allocation; correct the name, or test it with "in" first`, key)
	}
	return stuck(reviewv1.OutlookAllocationFails, "the scheduler's allocator fails on it; check the selectors of its requests and of their classes")
}

func expressionsOf(alternatives []forecast.Alternative) (expressions []string) {
	for i := range alternatives {
		for _, selector := range alternatives[i].Selectors {
			if selector.CEL != nil {
				expressions = append(expressions, selector.CEL.Expression)
			}
		}
	}
	return expressions
}
