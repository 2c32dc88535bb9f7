package server

import (
	"cmp"
	"context"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/server/diagnosis"
	"github.com/claimcheck/claimcheck/internal/server/metrics"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// unrelated has the problems that do not bear on a kind of review. Every other one does.
var unrelated = map[string][]diagnosis.Problem{
	reviewv1.StorageAccessReviews: {diagnosis.DeviceAPITooOld, diagnosis.CapsuleDeviceWebhook},
	reviewv1.DeviceClassReviews:   {diagnosis.CapsuleClaimWebhook},
}

// reviewer answers one kind of review in this cluster.
type reviewer struct {
	claims.Review
	parts *parts
}

func (r reviewer) Answer(ctx context.Context, caller authenticationv1.UserInfo, review reviewv1.Review) error {
	started := time.Now()
	err := claims.Responder{Engine: r.parts.engine, Cluster: r.parts.state}.Respond(ctx, caller, r.Review, review)
	if apierrors.IsInvalid(err) {
		return err
	}
	var reason reviewv1.Reason
	for _, verdict := range review.Verdicts() {
		reason = cmp.Or(reason, verdict.Reason)
	}
	metrics.Decided("review", r.Kind(), started, reason, err)
	return err
}

func (r reviewer) Caveats(namespace string) []string {
	problems := []diagnosis.Problem{diagnosis.CapsuleClaimWebhook, diagnosis.CapsuleDeviceWebhook, diagnosis.DeviceAPITooOld}
	if r.parts.monitor.HasLostRules(r.parts.tenantOf(namespace)) {
		problems = append(problems, diagnosis.TenantFieldsPruned)
	}
	return r.parts.monitor.Warnings(slices.DeleteFunc(problems, func(p diagnosis.Problem) bool { return slices.Contains(unrelated[r.Resource()], p) })...)
}
