// Package served reads a resource in the best API version that a cluster has it in.
package served

import (
	"context"
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

// Resource is a resource, and the API versions that it may be read in, best first.
type Resource struct {
	Client      rest.Interface
	Name        string
	APIVersions []string
}

// Request starts a GET in one API version.
func (r Resource) Request(apiVersion string) *rest.Request {
	prefix := "/api"
	if strings.Contains(apiVersion, "/") {
		prefix = "/apis"
	}
	return r.Client.Get().AbsPath(prefix, apiVersion).Resource(r.Name)
}

// Read returns the reply of the first API version that is served. It is NotFound if the object
// is missing, or no version is served.
func (r Resource) Read(ctx context.Context, narrow func(*rest.Request) *rest.Request) (reply rest.Result, apiVersion string) {
	for _, apiVersion = range r.APIVersions {
		if reply = narrow(r.Request(apiVersion)).Do(ctx); !isUnserved(reply.Error()) {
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
