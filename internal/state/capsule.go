package state

import (
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

// What to tell users while one of Capsule's webhooks for claims is registered.
const (
	CapsuleClaimAdvice = "Capsule's own claim webhook is registered, and may refuse what claimcheck allows; " +
		"an administrator can set webhooks.hooks.persistentvolumeclaims.enabled=false in Capsule's chart"
	CapsuleDeviceAdvice = "Capsule's own device webhook is registered, and fails on a request with firstAvailable; " +
		"an administrator can set webhooks.hooks.devices.enabled=false in Capsule's chart"
)

// CapsuleWebhooks says which of Capsule's validating webhooks are registered.
type CapsuleWebhooks struct {
	Namespaces, Claims, Devices bool
}

// CapsuleWebhooksIn looks through ValidatingWebhookConfigurations.
func CapsuleWebhooksIn(configurations ...engine.Object) (found CapsuleWebhooks) {
	for _, configuration := range configurations {
		for _, webhook := range configuration.(*admissionregistrationv1.ValidatingWebhookConfiguration).Webhooks {
			if strings.HasSuffix(webhook.Name, ".projectcapsule.dev") || strings.HasSuffix(webhook.Name, ".capsule.clastix.io") {
				subject, _, _ := strings.Cut(webhook.Name, ".")
				found = found.Or(CapsuleWebhooks{subject == "namespaces", subject == "pvc", subject == "devices"})
			}
		}
	}
	return found
}

// Or returns those that either has.
func (w CapsuleWebhooks) Or(other CapsuleWebhooks) CapsuleWebhooks {
	return CapsuleWebhooks{w.Namespaces || other.Namespaces, w.Claims || other.Claims, w.Devices || other.Devices}
}
