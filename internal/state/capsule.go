package state

import (
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Advice is what is wrong with an installation, and what an administrator can do about it.
type Advice struct{ Problem, Remedy string }

func (a Advice) String() string { return a.Problem + "; an administrator can " + a.Remedy }

// What to tell users while one of Capsule's webhooks for claims is registered.
var (
	CapsuleClaimAdvice = Advice{
		"Capsule's own claim webhook is registered, and may refuse what claimcheck allows",
		"set webhooks.hooks.persistentvolumeclaims.enabled=false in Capsule's chart",
	}
	CapsuleDeviceAdvice = Advice{
		"Capsule's own device webhook is registered, and fails on a request with firstAvailable",
		"set webhooks.hooks.devices.enabled=false in Capsule's chart",
	}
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
