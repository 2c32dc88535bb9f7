package cluster

import (
	"context"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

// CapsuleWebhooks says which of Capsule's validating webhooks are registered.
type CapsuleWebhooks struct {
	Namespaces, Claims bool
}

func keepCapsuleWebhooks(object engine.Object, _ *CapsuleWebhooks) *CapsuleWebhooks {
	found := &CapsuleWebhooks{}
	for _, webhook := range object.(*admissionregistrationv1.ValidatingWebhookConfiguration).Webhooks {
		if strings.HasSuffix(webhook.Name, ".projectcapsule.dev") || strings.HasSuffix(webhook.Name, ".capsule.clastix.io") {
			found.Namespaces = found.Namespaces || strings.HasPrefix(webhook.Name, "namespaces.")
			found.Claims = found.Claims || strings.HasPrefix(webhook.Name, "pvc.")
		}
	}
	return found
}

// CapsuleWebhooks looks through all webhook configurations.
func (s *State) CapsuleWebhooks(ctx context.Context) (CapsuleWebhooks, error) {
	var all CapsuleWebhooks
	configurations, err := s.Webhooks.readAll(ctx)
	for _, found := range configurations {
		all.Namespaces, all.Claims = all.Namespaces || found.Namespaces, all.Claims || found.Claims
	}
	return all, err
}
