// +k8s:deepcopy-gen=package
// +k8s:openapi-gen=true
// +k8s:openapi-model-package=dev.claimcheck.review.v1alpha1
// +groupName=review.claimcheck.dev

// Package v1alpha1 holds the review API. Reviews are never stored and have one version, so these
// types are also the server's own: there is no internal copy to convert to.
package v1alpha1
