package admission

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

func (c *Chain) checkLimitRanges(ctx context.Context, claim *corev1.PersistentVolumeClaim) (Refusal, error) {
	if claim.Spec.Resources.Requests.Storage().IsZero() {
		return nil, nil
	}
	ranges, err := c.limitRanges(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the LimitRanges: %w", err)
	}
	for _, limitRange := range ranges {
		for _, limit := range limitRange.Spec.Limits {
			if limit.Type != corev1.LimitTypePersistentVolumeClaim {
				continue
			}
			if broken := brokenLimit(&limit, claim.Spec.Resources.Requests); broken != "" {
				return refuse(reviewv1.ReasonLimitRangeViolated, "LimitRange %q %s; change the request, or have the LimitRange changed", limitRange.Name, broken), nil
			}
		}
	}
	return nil, nil
}

// limitRanges are read once for all claims.
func (c *Chain) limitRanges(ctx context.Context) (_ []*corev1.LimitRange, err error) {
	if !c.rangesRead {
		c.ranges, err = c.cluster.LimitRanges(ctx, c.namespace.Name)
		c.rangesRead = err == nil
	}
	return c.ranges, err
}

// brokenLimit returns "" if the requests are within the limit.
func brokenLimit(limit *corev1.LimitRangeItem, requests corev1.ResourceList) string {
	for _, side := range []struct {
		bounds  corev1.ResourceList
		words   string
		outside int
	}{{limit.Min, "demands at least", -1}, {limit.Max, "allows at most", 1}} {
		for _, name := range slices.Sorted(maps.Keys(side.bounds)) {
			bound := side.bounds[name]
			if request, requested := requests[name]; !requested || request.Cmp(bound) == side.outside {
				return fmt.Sprintf("%s %s of %s for a claim, and this one requests %s", side.words, bound.String(), name, request.String())
			}
		}
	}
	return ""
}
