package ask

import (
	"context"
	"errors"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	reviewclient "github.com/claimcheck/claimcheck/pkg/generated/clientset/typed/review/v1alpha1"
)

type online struct {
	reviews reviewclient.ReviewV1alpha1Interface
	access  authorizationclient.SelfSubjectAccessReviewInterface
}

// Online returns the cluster behind the config.
func Online(config *rest.Config) (Cluster, error) { return newOnline(config) }

func newOnline(config *rest.Config) (*online, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	reviews, reviewsErr := reviewclient.NewForConfig(config)
	authorization, authorizationErr := authorizationclient.NewForConfig(config)
	if err := errors.Join(reviewsErr, authorizationErr); err != nil {
		return nil, err
	}
	return &online{reviews, authorization.SelfSubjectAccessReviews()}, nil
}

var strictly = metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}

func (c *online) Storage(ctx context.Context, review *reviewv1.StorageAccessReview) (reviewv1.StorageAccessReviewStatus, error) {
	answered, err := c.reviews.StorageAccessReviews(review.Namespace).Create(ctx, review, strictly)
	return answered.Status, explainReview(err, review.Namespace, review.Spec.NeedsInspect())
}

func (c *online) Devices(ctx context.Context, review *reviewv1.DeviceClassReview) (reviewv1.DeviceClassReviewStatus, error) {
	answered, err := c.reviews.DeviceClassReviews(review.Namespace).Create(ctx, review, strictly)
	return answered.Status, explainReview(err, review.Namespace, review.Spec.NeedsInspect())
}

// GrantInspect says how to get the verb "inspect".
const GrantInspect = "an administrator can grant it: kubectl create clusterrolebinding NAME --clusterrole=claimcheck-inspect --user=USER"

func explainReview(err error, namespace string, inspects bool) error {
	switch {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("claimcheck is not installed in this cluster, which does not serve %s; install its chart, or work offline with --state", reviewv1.SchemeGroupVersion)
	case apierrors.IsServiceUnavailable(err):
		return fmt.Errorf("claimcheck is installed but does not answer; see `kubectl describe apiservice v1alpha1.%s`: %w", reviewv1.GroupName, err)
	case apierrors.IsForbidden(err) && inspects:
		return fmt.Errorf(`this question needs the verbs "create" and "inspect" on reviews; %s: %w`, GrantInspect, err)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("a permission is missing; an administrator can grant it: kubectl create rolebinding NAME -n %s --clusterrole=claimcheck-review --user=USER: %w", namespace, err)
	default:
		return err
	}
}

func (c *online) MayInspect(ctx context.Context) (bool, error) {
	for _, resource := range reviewv1.Resources() {
		review, err := c.access.Create(ctx, &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: reviewv1.VerbInspect, Group: reviewv1.GroupName, Resource: resource},
		}}, metav1.CreateOptions{})
		if err != nil {
			return false, fmt.Errorf("cannot reach the cluster; check the kubeconfig, or work offline with --state: %w", err)
		}
		if !review.Status.Allowed {
			return false, nil
		}
	}
	return true, nil
}
