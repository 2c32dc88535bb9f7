package kinds

import (
	"context"
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

// Path points the request at the kind in one API version.
func (k *Kind) Path(request *rest.Request, apiVersion string) *rest.Request {
	prefix := "/api"
	if strings.Contains(apiVersion, "/") {
		prefix = "/apis"
	}
	return request.AbsPath(prefix, apiVersion).Resource(k.Resource)
}

// Read returns the reply of the first API version that is served. It is NotFound if the object
// is missing, or no version is served.
func (k *Kind) Read(ctx context.Context, client rest.Interface, narrow func(*rest.Request) *rest.Request) (reply rest.Result, apiVersion string) {
	for _, apiVersion = range k.APIVersions {
		reply = narrow(k.Path(client.Get(), apiVersion)).Do(ctx)
		if !isUnserved(reply.Error()) {
			break
		}
	}
	return reply, apiVersion
}

// isUnserved tells the 404 for a path from that for an object, which kube-apiserver names.
func isUnserved(err error) bool {
	missing, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(err) {
		return false
	}
	// client-go makes up details for a reply that is not a Status.
	return missing.ErrStatus.Details == nil || missing.ErrStatus.Details.Name == "" || apierrors.IsUnexpectedServerError(err)
}
