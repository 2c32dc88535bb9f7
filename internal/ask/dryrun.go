package ask

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// ErrMayNotDryRun means that RBAC keeps the caller from making the request.
var ErrMayNotDryRun = errors.New("the request is not permitted")

type dryRunScope struct {
	Scope
	update bool
}

func (c *online) DryRun(ctx context.Context, object engine.Object, update bool) (refusal string, _ error) {
	kind := kinds.Of(object)
	scope := dryRunScope{Scope{kind, object.GetNamespace()}, update}
	if _, forbidden := c.forbidden.Load(scope); forbidden {
		return "", ErrMayNotDryRun
	}
	request := kind.Path(c.client.Put(), object.GetObjectKind().GroupVersionKind().GroupVersion().String())
	if update {
		request.Name(object.GetName())
	} else {
		// kubectl drops the version of a pasted object too.
		object = object.DeepCopyObject().(engine.Object)
		object.SetResourceVersion("")
		request.Verb(http.MethodPost)
	}
	body, err := json.Marshal(object)
	if err != nil {
		return "", err
	}
	err = request.NamespaceIfScoped(object.GetNamespace(), kind.Scope == kinds.Namespaced).Param("dryRun", metav1.DryRunAll).WarningHandlerWithContext(rest.NoWarnings{}).
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Error()

	status, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case !answered || apierrors.IsTooManyRequests(err) || apierrors.IsTimeout(err) || apierrors.IsUnauthorized(err):
		return "", err
	case status.ErrStatus.Code >= http.StatusInternalServerError && !strings.Contains(status.ErrStatus.Message, "webhook"):
		// The cluster is in trouble, which says nothing of the claim. A webhook that fails would refuse it for real too.
		return "", err
	case apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err):
		// The namespace is still to come, or the claim is not as it was read. Neither is a refusal.
		return "", nil
	case apierrors.IsForbidden(err) && strings.Contains(status.ErrStatus.Message, ` is forbidden: User "`):
		c.forbidden.Store(scope, true)
		return "", ErrMayNotDryRun
	}
	return status.ErrStatus.Message, nil
}

func (c *offline) DryRun(context.Context, engine.Object, bool) (string, error) { return "", nil }
