package ask

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"

	"github.com/claimcheck/claimcheck/internal/manifest"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
	reviewclient "github.com/claimcheck/claimcheck/pkg/generated/clientset/typed/review/v1alpha1"
)

type online struct {
	reviews reviewclient.ReviewV1alpha1Interface
	access  authorizationclient.SelfSubjectAccessReviewInterface
}

// Online returns the cluster behind the config.
func Online(config *rest.Config) (Cluster, error) {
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
	for _, resource := range []string{reviewv1.StorageAccessReviews, reviewv1.DeviceClassReviews} {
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

// read tries the kind's API versions in turn. It returns no body if none has what is asked for.
func (c *online) read(ctx context.Context, kind *manifest.Kind, verb string, narrow func(*rest.Request)) ([]byte, schema.GroupVersionKind, error) {
	for _, version := range kind.APIVersions {
		gvk, prefix := schema.FromAPIVersionAndKind(version, kind.Name), "/apis/"
		if gvk.Group == "" {
			prefix = "/api/"
		}
		request := c.reviews.RESTClient().Get().AbsPath(prefix + version).Resource(kind.Resource)
		narrow(request)
		result := request.Do(ctx)
		body, _ := result.Raw()
		if err := result.Error(); apierrors.IsForbidden(err) {
			return nil, gvk, fmt.Errorf("a permission is missing; ask an administrator for %q on %s: %w", verb, kind.Resource, err)
		} else if !apierrors.IsNotFound(err) {
			return body, gvk, err
		} else if missing, ok := errors.AsType[*apierrors.StatusError](err); ok && missing.ErrStatus.Details != nil &&
			missing.ErrStatus.Details.Name != "" && !apierrors.IsUnexpectedServerError(err) {
			// This version is served, and has no such object.
			break
		}
	}
	return nil, schema.GroupVersionKind{}, nil
}

func decode(kind *manifest.Kind, gvk schema.GroupVersionKind, body []byte) (engine.Object, error) {
	object := kind.New()
	err := json.Unmarshal(body, object)
	object.GetObjectKind().SetGroupVersionKind(gvk)
	object.SetManagedFields(nil)
	return object, err
}

func (c *online) Get(ctx context.Context, kind *manifest.Kind, namespace, name string) (engine.Object, error) {
	if name == "" {
		return nil, nil
	}
	body, gvk, err := c.read(ctx, kind, "get", func(r *rest.Request) { r.NamespaceIfScoped(namespace, namespace != "").Name(name) })
	if body == nil || err != nil {
		return nil, err
	}
	return decode(kind, gvk, body)
}

func (c *online) List(ctx context.Context, kind *manifest.Kind, namespace string) (objects []engine.Object, _ error) {
	for next := ""; ; {
		body, gvk, err := c.read(ctx, kind, "list", func(r *rest.Request) {
			r.NamespaceIfScoped(namespace, namespace != "").Param("limit", "500").Param("continue", next)
		})
		if body == nil || err != nil {
			return nil, err
		}
		var page struct {
			Metadata metav1.ListMeta   `json:"metadata"`
			Items    []json.RawMessage `json:"items"`
		}
		if err := json.Unmarshal(body, &page); err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			object, err := decode(kind, gvk, item)
			if err != nil {
				return nil, err
			}
			objects = append(objects, object)
		}
		if next = page.Metadata.Continue; next == "" {
			slices.SortFunc(objects, byName)
			return objects, nil
		}
	}
}
