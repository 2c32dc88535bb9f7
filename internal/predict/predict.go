// Package predict answers reviews. It builds the request that claimcheck's webhooks would see,
// doing to the claim what kube-apiserver does first, and hands that to the engine.
package predict

import (
	"context"
	"fmt"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/claimcheck/claimcheck/internal/memory"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// subject returns whom the question is about.
func subject(caller authenticationv1.UserInfo, question *reviewv1.Inspection) authenticationv1.UserInfo {
	if question.User == "" {
		return caller
	}
	groups := slices.Clone(question.Groups)
	add := func(implied ...string) {
		for _, group := range implied {
			if !slices.Contains(groups, group) {
				groups = append(groups, group)
			}
		}
	}
	if namespace, _, err := serviceaccount.SplitUsername(question.User); err == nil {
		add(serviceaccount.MakeGroupNames(namespace)...)
	}
	if question.User == user.Anonymous || slices.Contains(groups, user.AllUnauthenticated) {
		add(user.AllUnauthenticated)
	} else {
		add(user.AllAuthenticated)
	}
	return authenticationv1.UserInfo{Username: question.User, UID: question.UID, Groups: groups, Extra: question.Extra}
}

// assuming returns an engine that sees the assumed objects in place of the real ones.
func assuming(ctx context.Context, e *engine.Engine, namespaceName string, assume *reviewv1.Assumptions) (*engine.Engine, error) {
	if assume == nil {
		return e, nil
	}
	assumed := &memory.Objects{}
	if assume.NamespaceLabels != nil || len(assume.NamespaceAnnotations) > 0 {
		namespace, err := e.State().Namespace(ctx, namespaceName)
		if err != nil {
			return nil, fmt.Errorf("reading namespace %q: %w", namespaceName, err)
		}
		if namespace = namespace.DeepCopy(); namespace == nil {
			namespace = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespaceName}}
		}
		for key, value := range assume.NamespaceLabels {
			metav1.SetMetaDataLabel(&namespace.ObjectMeta, key, value)
		}
		for key, value := range assume.NamespaceAnnotations {
			metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, key, value)
		}
		assumed.Add(namespace)
	}
	if assume.Volume != nil {
		assumed.Add(assume.Volume)
	}
	for i := range assume.StorageClasses {
		assumed.Add(&assume.StorageClasses[i])
	}
	for i := range assume.DeviceClasses {
		assumed.Add(&assume.DeviceClasses[i])
	}
	if assume.Tenant != nil {
		policy, err := e.DecodePolicy(assume.Tenant.Raw)
		if err != nil {
			return nil, fmt.Errorf("spec.assume.tenant: %w", err)
		}
		assumed.Policies = map[string]*engine.Policy{policy.Tenant.Name: policy}
	}
	return e.WithState(assumed.Over(e.State())), nil
}

// asNew drops what a pasted object brings along and a new one cannot have. Its old UID above all
// would make a volume look reserved for it.
func asNew(meta *metav1.ObjectMeta) {
	meta.UID, meta.ResourceVersion, meta.Generation = "", "", 0
	meta.CreationTimestamp, meta.DeletionTimestamp, meta.DeletionGracePeriodSeconds = metav1.Time{}, nil, nil
	meta.ManagedFields = nil
}
