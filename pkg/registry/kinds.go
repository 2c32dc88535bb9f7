package registry

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/claimcheck/claimcheck/internal/forecast"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/review/validation"
)

// StorageAccessReviews returns the storage of that resource.
func StorageAccessReviews(config Config) Storage {
	return &review[*reviewv1.StorageAccessReview]{
		Config: config, kind: "StorageAccessReview", resource: reviewv1.StorageAccessReviews,
		empty:      func() *reviewv1.StorageAccessReview { return &reviewv1.StorageAccessReview{} },
		inspection: func(r *reviewv1.StorageAccessReview) *reviewv1.Inspection { return &r.Spec.Inspection },
		validate:   validation.StorageAccessReview,
		answer: func(ctx context.Context, caller authenticationv1.UserInfo, r *reviewv1.StorageAccessReview) (_ *reviewv1.Verdict, err error) {
			r.Status, err = forecast.Storage(ctx, config.Engine, caller, r)
			return &r.Status.Verdict, err
		},
	}
}

// DeviceClassReviews returns the storage of that resource.
func DeviceClassReviews(config Config) Storage {
	return &review[*reviewv1.DeviceClassReview]{
		Config: config, kind: "DeviceClassReview", resource: reviewv1.DeviceClassReviews,
		empty:      func() *reviewv1.DeviceClassReview { return &reviewv1.DeviceClassReview{} },
		inspection: func(r *reviewv1.DeviceClassReview) *reviewv1.Inspection { return &r.Spec.Inspection },
		validate:   validation.DeviceClassReview,
		answer: func(ctx context.Context, caller authenticationv1.UserInfo, r *reviewv1.DeviceClassReview) (_ *reviewv1.Verdict, err error) {
			r.Status, err = forecast.Devices(ctx, config.Engine, caller, r)
			return &r.Status.Verdict, err
		},
	}
}
