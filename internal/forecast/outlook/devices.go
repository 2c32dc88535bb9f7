package outlook

import (
	"context"
	"errors"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/internal/kinds"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// mostHoldings keeps what a set has consumed small enough to be sent with the next.
const mostHoldings = 10_000

// Devices says whether the scheduler could allocate the claim, and takes its devices if so.
func (s *Stock) Devices(ctx context.Context, claim *resourcev1.ResourceClaim) (Outlook, error) {
	if IsAllocated(claim) {
		return ready(reviewv1.OutlookInPlace, "it is allocated"), nil
	}
	outlook, holdings, err := s.findDevices(ctx, &claim.Spec.Devices)
	if len(holdings) > 0 {
		s.search.take(holdings)
		s.consumed.Devices = append(s.consumed.Devices, holdings...)
	}
	return outlook, err
}

// IsAllocated is true for a ResourceClaim that has its devices.
func IsAllocated(object engine.Object) bool {
	claim, isClaim := object.(*resourcev1.ResourceClaim)
	return isClaim && claim.Status.Allocation != nil
}

// Withheld is for a stored claim whose creation policy would refuse for that reason.
func Withheld(reason reviewv1.Reason) Outlook {
	return unknown(reviewv1.OutlookWithheld, "you could not create such a claim (%s), so nothing is told of its devices; ask an administrator", reason)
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
	if slices.ContainsFunc(alternatives, func(a forecast.Alternative) bool { return a.Count < 0 }) {
		return stuck(reviewv1.OutlookAllocationFails, "it requests a negative number of devices; correct the count"), nil, nil
	}
	if len(s.consumed.Devices) >= mostHoldings {
		return unknown(reviewv1.OutlookSearchTooCostly, "the claims before it take %d devices, and no more are counted", len(s.consumed.Devices)), nil, nil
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
		return unknown(reviewv1.OutlookSearchTooCostly, "the search for devices ran out of time; fewer requests or constraints would shorten it, for the scheduler too"), nil, nil
	case errors.Is(err, errNotTame):
		return unknown(reviewv1.OutlookSearchTooCostly, "its selectors could take too much memory to run here; use fewer macros, literal patterns and quantities, and no replace, join or format"), nil, nil
	case err != nil:
		return allocatorFailure(err, alternatives), nil, nil
	case outlook.Is(reviewv1.Stuck) && slices.ContainsFunc(alternatives, asksForCapacity) && !slices.ContainsFunc(s.search.devices.Slices, sharesCapacity):
		return unknown(reviewv1.OutlookFeatureUnknown, "no device has the capacity that it requests, but a cluster without the feature DRAConsumableCapacity ignores that request"), nil, nil
	case !outlook.Is(reviewv1.Ready) && slices.ContainsFunc(s.search.devices.Slices, isShared):
		return s.ifKnown(outlook, kinds.Node), nil, nil
	}
	return outlook, holdings, nil
}

func asksForCapacity(alternative forecast.Alternative) bool { return alternative.Capacity != nil }

// sharesCapacity shows that the cluster has the feature: without it, the field would have been dropped.
func sharesCapacity(slice *resourcev1.ResourceSlice) bool {
	return slices.ContainsFunc(slice.Spec.Devices, func(device resourcev1.Device) bool { return device.AllowMultipleAllocations != nil })
}

// isShared reports whether nodes reach the slice's devices by their labels, and not by one name.
func isShared(slice *resourcev1.ResourceSlice) bool { return slice.Spec.NodeName == nil }
