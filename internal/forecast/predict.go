// Package forecast answers reviews. It builds the request that claimcheck's webhooks would see,
// doing to the claim what kube-apiserver does first, and hands that to the engine.
package forecast

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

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

// begin returns the engine that sees what the review assumes, and the request that the review stands for.
func begin(ctx context.Context, e *engine.Engine, caller authenticationv1.UserInfo, namespace string, question *reviewv1.Inspection) (*engine.Engine, engine.Request, error) {
	e, err := assuming(ctx, e, namespace, question.Assume)
	return e, engine.Request{Operation: admissionv1.Create, Namespace: namespace, User: subject(caller, question), Predicted: true, Trace: question.Trace}, err
}

// asNew drops what a pasted object brings along and a new one cannot have. Its old UID above all
// would make a volume look reserved for it.
func asNew(meta *metav1.ObjectMeta) {
	meta.UID, meta.ResourceVersion, meta.Generation = "", "", 0
	meta.CreationTimestamp, meta.DeletionTimestamp, meta.DeletionGracePeriodSeconds = metav1.Time{}, nil, nil
	meta.ManagedFields = nil
}
