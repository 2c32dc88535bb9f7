package testenv

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/generated/clientset"
)

// WaitReady returns when a review succeeds and the webhooks answer.
func (e *Environment) WaitReady(ctx context.Context) error {
	reviews, err := clientset.NewForConfig(e.Config)
	if err != nil {
		return err
	}
	return await(ctx, e.Server, func(ctx context.Context) error {
		review := &reviewv1.DeviceClassReview{Spec: reviewv1.DeviceClassReviewSpec{ClassNames: []string{"any"}}}
		_, reviewErr := reviews.ReviewV1alpha1().DeviceClassReviews(Namespace).Create(ctx, review, metav1.CreateOptions{})
		guarded := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-", Labels: map[string]string{tenant.Label: "probe"}}}
		return errors.Join(reviewErr, e.Client.Create(ctx, guarded, client.DryRunAll))
	})
}

// WaitReplica returns when the replica's readiness probe passes.
func (e *Environment) WaitReplica(ctx context.Context, replica *Process, ports Ports) error {
	return await(ctx, replica, func(ctx context.Context) error {
		_, err := e.Page(ctx, ports, "/readyz")
		return err
	})
}

// await fails with the last cause, and with the log of the server, if one is given.
func await(ctx context.Context, server *Process, ready func(context.Context) error) error {
	var cause error
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		if server != nil && !server.running() {
			return false, errors.New("the server has exited")
		}
		err := ready(ctx)
		if cause == nil || ctx.Err() == nil {
			cause = err
		}
		return err == nil, nil
	})
	if err == nil {
		return nil
	}
	err = fmt.Errorf("claimcheck is not ready: %w", errors.Join(err, cause))
	if server != nil {
		return server.explain(err)
	}
	return err
}
