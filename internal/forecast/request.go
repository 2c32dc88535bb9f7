// Package forecast does to a request what Kubernetes itself would do before claimcheck's webhooks
// see it: defaults, the caller's groups, and kubectl apply. Its folders forecast the rest.
package forecast

import (
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// Subject returns whom the question is about.
func Subject(caller authenticationv1.UserInfo, question *reviewv1.Inspection) authenticationv1.UserInfo {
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

// asNew drops what a pasted object brings along and a new one cannot have. Its old UID above all
// would make a volume look reserved for it.
func asNew(meta *metav1.ObjectMeta) {
	meta.UID, meta.ResourceVersion, meta.Generation = "", "", 0
	meta.CreationTimestamp, meta.DeletionTimestamp, meta.DeletionGracePeriodSeconds = metav1.Time{}, nil, nil
	meta.ManagedFields = nil
}
