package outlook

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/dynamic-resource-allocation/structured"

	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/internal/state"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/expression"
)

// The allocator can take exponential time, so one claim, and all claims of one review, have a limit.
const (
	timePerClaim  = 2 * time.Second
	timePerReview = 5 * time.Second
)

var (
	errOutOfTime = errors.New("the search ran out of time")
	errNotTame   = errors.New("the selectors are not tame")
)

// turns maps a Tenant's name to a channel with one place. A Tenant's searches thus take one core at
// most, and keep only each other waiting.
var turns sync.Map

// A cluster drops the fields of the features that it lacks, so all may be on here.
var features = structured.Features{
	AdminAccess: true, PrioritizedList: true, PartitionableDevices: true, DeviceTaints: true,
	DeviceBindingAndStatus: true, ConsumableCapacity: true, FractionalCapacityRange: true,
}

// search runs the scheduler's allocator for the claims of one review.
type search struct {
	devices *state.Devices
	turn    chan struct{}
	// inUse is shared with other reviews until something is taken.
	inUse    state.DevicesInUse
	ownsUse  bool
	timeLeft time.Duration
	// progress is by what a claim asks for. Devices are only ever taken, so what has failed fails again.
	progress map[string]*progress
}

type progress struct {
	isTame    bool
	nodesLeft []*corev1.Node
	// These are set once no node is left.
	outlook Outlook
	err     error
}

func newSearch(devices *state.Devices, tenantName string, taken []resourcev1.DeviceRequestAllocationResult) *search {
	turn, _ := turns.LoadOrStore(tenantName, make(chan struct{}, 1))
	s := &search{devices: devices, turn: turn.(chan struct{}), inUse: devices.InUse, timeLeft: timePerReview, progress: map[string]*progress{}}
	if len(taken) > 0 {
		s.take(taken)
	}
	return s
}

func (s *search) take(holdings []resourcev1.DeviceRequestAllocationResult) {
	if !s.ownsUse {
		s.inUse, s.ownsUse = s.inUse.Clone(), true
	}
	s.inUse.Add(holdings)
}

// find fails with errOutOfTime, errNotTame or with the allocator's error.
func (s *search) find(ctx context.Context, wanted *resourcev1.DeviceClaim, classes deviceClasses) (Outlook, []resourcev1.DeviceRequestAllocationResult, error) {
	key, err := wanted.Marshal()
	if err != nil {
		return nil, nil, err
	}
	p := s.progress[string(key)]
	if p == nil {
		p = &progress{nodesLeft: s.devices.Schedulable}
		s.progress[string(key)] = p
	}
	if p.outlook != nil || p.err != nil {
		return p.outlook, nil, p.err
	}

	started := time.Now()
	defer func() { s.timeLeft -= time.Since(started) }()
	ctx, cancel := context.WithTimeout(ctx, min(timePerClaim, s.timeLeft))
	defer cancel()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, nil, errOutOfTime
	}

	p.isTame = p.isTame || areTame(wanted)
	if !p.isTame {
		p.err = errNotTame
		return nil, nil, p.err
	}
	a := &attempt{s.devices, classes}
	var allocation *resourcev1.AllocationResult
	allocation, p.nodesLeft, p.err = a.allocate(ctx, wanted, s.inUse, p.nodesLeft)
	if allocation != nil {
		return ready(reviewv1.OutlookDevicesAvailable, "its devices can be allocated once a Pod uses it"), state.Holdings(allocation), nil
	}
	if p.err == nil {
		p.outlook, p.err = a.explain(ctx, wanted)
	}
	return p.outlook, nil, p.err
}

func areTame(wanted *resourcev1.DeviceClaim) bool {
	const mostBytes = 64 << 10
	expressions := expressionsOf(forecast.Alternatives(wanted.Requests))
	return len(strings.Join(expressions, "")) <= mostBytes && !slices.ContainsFunc(expressions, func(text string) bool { return !expression.IsTame(text) })
}

// attempt is the search for one claim.
type attempt struct {
	devices *state.Devices
	classes deviceClasses
}

// allocate tries the nodes in order, and returns them from the one that had the devices.
func (a *attempt) allocate(ctx context.Context, wanted *resourcev1.DeviceClaim, inUse state.DevicesInUse, nodes []*corev1.Node) (*resourcev1.AllocationResult, []*corev1.Node, error) {
	allocator, err := structured.NewAllocator(ctx, features, inUse.AllocatedState, a.classes, a.devices.Slices, forecast.Selectors())
	if err != nil {
		return nil, nil, err
	}
	claims := []*resourcev1.ResourceClaim{{ObjectMeta: metav1.ObjectMeta{Name: "spec"}, Spec: resourcev1.ResourceClaimSpec{Devices: *wanted}}}
	for i, node := range nodes {
		allocations, err := allocator.Allocate(ctx, node, claims)
		switch {
		case len(allocations) > 0:
			return &allocations[0], nodes[i:], nil
		case ctx.Err() != nil:
			return nil, nil, errOutOfTime
		case err != nil && !errors.Is(err, structured.ErrFailedAllocationOnNode):
			return nil, nil, err
		}
	}
	return nil, nil, nil
}

// deviceClasses has every class that a claim names.
type deviceClasses map[string]*resourcev1.DeviceClass

func (c deviceClasses) Get(name string) (*resourcev1.DeviceClass, error) { return c[name], nil }

func (c deviceClasses) List() ([]*resourcev1.DeviceClass, error) {
	return slices.Collect(maps.Values(c)), nil
}
