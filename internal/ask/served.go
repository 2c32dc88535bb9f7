package ask

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/claimcheck/claimcheck/internal/kinds"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

func (c *online) Serves(ctx context.Context, apiVersion string) (bool, error) {
	if !strings.Contains(apiVersion, "/") {
		return true, nil
	}
	discover, _ := c.served.LoadOrStore(apiVersion, sync.OnceValue(func() error { return c.client.Get().AbsPath("/apis", apiVersion).Do(ctx).Error() }))
	err := discover.(func() error)()
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		c.served.Delete(apiVersion)
	}
	return err == nil, err
}

// Unserved returns a denial if the cluster lacks the claim's API, and else nil. With anyVersion, it is
// enough to have the kind, as it is for a controller.
func Unserved(ctx context.Context, cluster Cluster, claim engine.Object, anyVersion bool) (*reviewv1.Decision, error) {
	kind, written := kinds.Of(claim), claim.GetObjectKind().GroupVersionKind().GroupVersion().String()
	advice := "it needs Kubernetes 1.34, or 1.33 with Dynamic Resource Allocation turned on"
	for _, apiVersion := range append([]string{cmp.Or(written, kind.APIVersions[0])}, kind.APIVersions...) {
		served, err := cluster.Serves(ctx, apiVersion)
		if err != nil || served && (anyVersion || apiVersion == written) {
			return nil, err
		}
		if served {
			advice = "write it as " + apiVersion
			break
		}
	}
	message := fmt.Sprintf("this cluster does not serve %s of %s; %s", kind.Name, cmp.Or(written, kind.APIVersions[0]), advice)
	return &reviewv1.Decision{Reason: reviewv1.ReasonNotServed, Message: message}, nil
}
