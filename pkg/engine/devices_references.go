package engine

import (
	"iter"

	"k8s.io/apimachinery/pkg/api/validate/content"

	resourcev1 "k8s.io/api/resource/v1"
)

// Reference is one place where a claim or template names a DeviceClass.
type Reference struct {
	// Name is the request's, as "request/alternative" under firstAvailable.
	Name string
	// Request indexes the requests. Alternative indexes firstAvailable, and is -1 for exactly.
	Request, Alternative int
	// Class points into the object.
	Class *string
}

// AlternativeName gives "request/alternative". The request's name is cut to the length of a valid
// one, since it is repeated for every alternative, and mutation sees claims before they are validated.
func AlternativeName(request, alternative string) string {
	return request[:min(len(request), content.DNS1123LabelMaxLength)] + "/" + alternative
}

// DeviceRequests returns the requests of a ResourceClaim or a ResourceClaimTemplate, and none for any other object.
func DeviceRequests(object Object) []resourcev1.DeviceRequest {
	switch object := object.(type) {
	case *resourcev1.ResourceClaim:
		return object.Spec.Devices.Requests
	case *resourcev1.ResourceClaimTemplate:
		return object.Spec.Spec.Devices.Requests
	default:
		return nil
	}
}

// References yields every class reference of a claim or template, in the order written.
func References(object Object) iter.Seq[Reference] {
	return func(yield func(Reference) bool) {
		requests := DeviceRequests(object)
		for i := range requests {
			request := &requests[i]
			if request.Exactly != nil && !yield(Reference{request.Name, i, -1, &request.Exactly.DeviceClassName}) {
				return
			}
			for j := range request.FirstAvailable {
				alternative := &request.FirstAvailable[j]
				if !yield(Reference{AlternativeName(request.Name, alternative.Name), i, j, &alternative.DeviceClassName}) {
					return
				}
			}
		}
	}
}
