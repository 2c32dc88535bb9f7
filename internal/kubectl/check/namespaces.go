package check

import (
	"context"
	"errors"
	"fmt"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	"github.com/claimcheck/claimcheck/internal/state"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

const namespaceRemedy = "have an owner of the Tenant create the namespace first, or add the user to spec.administrators of the CapsuleConfiguration"

// judgeNewNamespaces is for the namespaces of the input that will join a Tenant.
func (r *run) judgeNewNamespaces(ctx context.Context, objects []manifest.Located) error {
	for _, located := range objects {
		namespace, isNamespace := located.Object.(*corev1.Namespace)
		if !isNamespace || labelOf(namespace) == "" {
			continue
		}
		stored, err := r.Cluster.Get(ctx, kinds.Namespace, "", namespace.Name)
		if stored == nil && err == nil {
			err = r.judgeNamespace(ctx, namespace, located.Document.Source(), r.Subject)
		}
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
	}
	return nil
}

// judgeNamespace denies the claims of a namespace that its creator may not add to its Tenant. It must come after them.
func (r *run) judgeNamespace(ctx context.Context, namespace *corev1.Namespace, source manifest.Source, creator reviewv1.Inspection) error {
	if r.PolicyOnly || labelOf(namespace) == "" {
		return nil
	}
	var refusal string
	var err error
	switch {
	case creator.NamesSubject():
		refusal, err = r.capsulesRefusal(ctx, labelOf(namespace), creator)
	case r.ServerDryRun && r.input.tenants[labelOf(namespace)] == nil:
		refusal, err = r.Cluster.DryRun(ctx, namespace, false)
		if strings.Contains(refusal, "capsule") && !strings.Contains(refusal, ".claimcheck.dev") {
			refusal += "; " + namespaceRemedy
		}
	}
	if refusal == "" {
		if apierrors.IsForbidden(err) || errors.Is(err, ask.ErrMayNotDryRun) {
			return nil
		}
		return err
	}
	for i := range r.report.Results {
		if result := &r.report.Results[i]; result.Namespace == namespace.Name && result.Outcome == report.Allowed {
			result.Conclude(reviewv1.Verdict{Decision: reviewv1.Decision{Reason: reviewv1.ReasonNamespaceNotFound, Message: "its namespace cannot be created"}}, nil)
		}
	}
	result := report.Result{Kind: kinds.Namespace.Name, Name: namespace.Name, Source: source}
	result.Conclude(reviewv1.Verdict{Decision: reviewv1.Decision{Reason: reviewv1.ReasonRefusedByCluster, Message: refusal}}, nil)
	r.report.Results = append(r.report.Results, result)
	return nil
}

// capsulesRefusal is empty unless Capsule runs, and would refuse the creator.
func (r *run) capsulesRefusal(ctx context.Context, tenantName string, creator reviewv1.Inspection) (string, error) {
	configuration, err := r.Cluster.Get(ctx, kinds.CapsuleConfiguration, "", r.Options.Configuration)
	if err != nil || !r.isBesideCapsule(ctx, configuration != nil) {
		return "", err
	}
	known := &memory.Objects{}
	owner, err := r.read(ctx, kinds.Tenant, "", tenantName)
	if owner == nil {
		return "", err
	}
	known.Add(owner)
	if configuration != nil {
		known.Add(configuration)
	}
	user := forecast.Subject(authenticationv1.UserInfo{}, &creator)
	if lets, err := engine.New(known.Over(nil), r.Options).CapsuleLetsJoin(ctx, user, tenantName); lets || err != nil {
		return "", err
	}
	return fmt.Sprintf("Capsule lets only the owners of Tenant %q and its own administrators create this namespace, and %q is neither; %s",
		tenantName, user.Username, namespaceRemedy), nil
}

// isBesideCapsule goes by Capsule's webhook where that can be read, and else by its configuration.
func (r *run) isBesideCapsule(ctx context.Context, isConfigured bool) bool {
	configurations, err := r.Cluster.List(ctx, kinds.ValidatingWebhookConfiguration, "")
	if err != nil || !r.Cluster.Knows(kinds.ValidatingWebhookConfiguration) {
		return isConfigured
	}
	return state.CapsuleWebhooksIn(configurations...).Namespaces
}
