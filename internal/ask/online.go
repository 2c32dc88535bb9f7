package ask

import (
	"context"
	"errors"
	"fmt"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"

	"github.com/claimcheck/claimcheck/internal/claims"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/generated/clientset/scheme"
	reviewclient "github.com/claimcheck/claimcheck/pkg/generated/clientset/typed/review/v1alpha1"
)

type online struct {
	// client posts reviews, and reads any other path as JSON.
	client rest.Interface
	access authorizationclient.SelfSubjectAccessReviewInterface
	self   authenticationclient.SelfSubjectReviewInterface
	// forbidden holds each dryRunScope in which RBAC has refused a dry run.
	forbidden sync.Map
	// served maps an API version to a func() error that has asked about it.
	served sync.Map
}

// Online returns the cluster behind the config.
func Online(config *rest.Config) (Cluster, error) { return newOnline(config) }

func newOnline(config *rest.Config) (*online, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	reviews, reviewsErr := reviewclient.NewForConfig(config)
	authorization, authorizationErr := authorizationclient.NewForConfig(config)
	authentication, authenticationErr := authenticationclient.NewForConfig(config)
	if err := errors.Join(reviewsErr, authorizationErr, authenticationErr); err != nil {
		return nil, err
	}
	return &online{client: reviews.RESTClient(), access: authorization.SelfSubjectAccessReviews(), self: authentication.SelfSubjectReviews()}, nil
}

var strictly = metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}

func (c *online) Review(ctx context.Context, kind claims.Review, review reviewv1.Review) (reviewv1.Review, error) {
	answered := kind.New()
	err := c.client.Post().Namespace(review.GetNamespace()).Resource(kind.Resource()).
		VersionedParams(&strictly, scheme.ParameterCodec).Body(review).Do(ctx).Into(answered)
	return answered, explainReview(err, kind, review.GetNamespace(), review.NeedsInspect())
}

// GrantInspect says how to get the verb "inspect".
const GrantInspect = "an administrator can grant it: kubectl create clusterrolebinding NAME --clusterrole=claimcheck-inspect --user=USER"

func explainReview(err error, kind claims.Review, namespace string, inspects bool) error {
	switch {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("claimcheck is not installed in this cluster, or is older than this plugin: %s.%s is not served; install its chart, or work offline with --state", kind.Resource(), reviewv1.GroupName)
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
	review, err := c.access.Create(ctx, &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: reviewv1.VerbInspect, Group: reviewv1.GroupName, Resource: reviewv1.ClaimSetReviews},
	}}, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("cannot reach the cluster; check the kubeconfig, or work offline with --state: %w", err)
	}
	return review.Status.Allowed, nil
}

func (c *online) Self(ctx context.Context) (reviewv1.Inspection, error) {
	review, err := c.self.Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return reviewv1.Inspection{}, fmt.Errorf("asking who you are: %w", err)
	}
	self := &review.Status.UserInfo
	return reviewv1.Inspection{User: self.Username, Groups: self.Groups, UID: self.UID, Extra: self.Extra}, nil
}
