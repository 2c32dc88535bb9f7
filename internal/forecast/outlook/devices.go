package outlook

import (
	"cmp"
	"context"
	"errors"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/state"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// Devices says whether the scheduler could allocate the claim, and takes its devices if so.
func (s *Stock) Devices(ctx context.Context, claim *resourcev1.ResourceClaim) (Outlook, error) {
	if claim.Status.Allocation != nil {
		return ready(reviewv1.OutlookInPlace, "it is allocated"), nil
	}
	outlook, holdings, err := s.findDevices(ctx, &claim.Spec.Devices)
	if len(holdings) > 0 {
		s.search.take(holdings)
		s.consumed.Devices = append(s.consumed.Devices, holdings...)
	}
	return outlook, err
}

// Template says the same of one claim that is made from the template, and takes nothing.
func (s *Stock) Template(ctx context.Context, template *resourcev1.ResourceClaimTemplate) (Outlook, error) {
	outlook, _, err := s.findDevices(ctx, &template.Spec.Spec.Devices)
	return outlook, err
}

func (s *Stock) findDevices(ctx context.Context, wanted *resourcev1.DeviceClaim) (Outlook, []resourcev1.DeviceRequestAllocationResult, error) {
	alternatives := forecast.Alternatives(wanted.Requests)
	if len(alternatives) == 0 {
		return ready(reviewv1.OutlookDevicesAvailable, "it requests no device"), nil, nil
	}
	names := make([]string, len(alternatives))
	for i := range alternatives {
		names[i] = alternatives[i].DeviceClassName
	}
	classes, err := s.cluster.DeviceClasses(ctx, names)
	if err != nil {
		return nil, nil, err
	}
	// The scheduler demands every class, even that of an alternative which it would not need.
	if at := slices.IndexFunc(names, func(name string) bool { return classes[name] == nil }); at >= 0 {
		return s.ifKnown(stuck(reviewv1.OutlookClassNotFound, "DeviceClass %.253q does not exist; name another, or have it created", names[at]), kinds.DeviceClass), nil, nil
	}
	if incomplete := s.ifKnown(nil, kinds.ResourceSlice); incomplete != nil {
		return incomplete, nil, nil
	}
	if s.search == nil {
		devices, err := s.cluster.Devices(ctx)
		if err != nil {
			return nil, nil, err
		}
		s.search = newSearch(devices, s.tenant, s.consumed.Devices)
	}

	outlook, holdings, err := s.search.find(ctx, wanted, classes)
	switch {
	case ctx.Err() != nil:
		return nil, nil, ctx.Err()
	case errors.Is(err, errOutOfTime):
		return unknown(reviewv1.OutlookSearchTimedOut, "the search for devices ran out of time; fewer requests or constraints would shorten it, for the scheduler too"), nil, nil
	case err != nil:
		return stuck(reviewv1.OutlookAllocationFails, "the scheduler's allocator fails on it: %.500s; correct the request", err), nil, nil
	case !outlook.Is(reviewv1.Ready) && slices.ContainsFunc(s.search.devices.Slices, isShared):
		return s.ifKnown(outlook, kinds.Node), nil, nil
	}
	return outlook, holdings, nil
}

// isShared reports whether nodes reach the slice's devices by their labels, and not by one name.
func isShared(slice *resourcev1.ResourceSlice) bool { return slice.Spec.NodeName == nil }

// explain finds out why a claim cannot be allocated now, by asking for less and less with every device free.
func (a *attempt) explain(ctx context.Context, wanted *resourcev1.DeviceClaim) (Outlook, error) {
	if possible, err := a.isPossible(ctx, wanted); possible || err != nil {
		return waiting(reviewv1.OutlookDevicesInUse, "the devices that it needs are in use, or go to claims before it; it is allocated when enough are free"), err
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
