// Package v1alpha1 has the ClaimPolicy resource, from whose types the CRD is generated.
//
// The schema keeps unknown keys, and claimcheck's webhook refuses them. A schema that pruned them
// would let a client that does not ask for strict validation store "audiences" as no audience at all.
//
// +k8s:deepcopy-gen=package
// +groupName=policy.claimcheck.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// AddToScheme registers the types of this package. A scheme cannot also have those of package tenant.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(tenant.PolicyGroupVersion, &ClaimPolicy{}, &ClaimPolicyList{})
	metav1.AddToGroupVersion(scheme, tenant.PolicyGroupVersion)
	return nil
}
