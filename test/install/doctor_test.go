package install

import (
	"errors"
	"path"
	"testing"

	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

func TestDoctor(t *testing.T) {
	r := newRelease(t, "handover.users={cdi}")
	doctor := func(status int, want ...string) (output string) {
		t.Helper()
		kit.Eventually(t, func() (err error) {
			var got int
			output, got = r.Admin().Try("kubectl", "claimcheck", "doctor")
			for _, part := range want {
				err = errors.Join(err, kit.Find(output, r.Text(part)))
			}
			if got != status {
				return errors.New(output)
			}
			return err
		})
		return output
	}
	doctor(0, "not tried, since there is no volume yet")
	r.Volume("pv@", "", "")
	healthy := doctor(0, "19 checks: 19 passed.")
	kit.Lacks(t, healthy, "not tried")
	kit.Lacks(t, r.Admin().Run("kubectl", "get", "pv,namespaces,tenants,claimpolicies,pvc", "-A", "-o", "yaml"), "probe")

	r.Admin().Run("kubectl", "label", "namespace", r.Text("blog@"), "control-plane=true")
	r.Admin().Run("kubectl", "patch", "validatingwebhookconfiguration", "claimcheck", "-p",
		`{"webhooks":[{"name":"persistentvolumeclaims.validate.claimcheck.dev","namespaceSelector":{"matchExpressions":[{"key":"control-plane","operator":"DoesNotExist"}]}}]}`)
	r.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: stray@, ownerReferences: [{apiVersion: capsule.clastix.io/v1beta2, kind: Tenant, name: solar@, uid: x}]}}")
	r.Apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: capsule},
  webhooks: [{name: devices.validating.projectcapsule.dev, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: 'https://127.0.0.1:1'}}]}`)
	doctor(1, "escape it: blog@", "a dry run passed without it", "no policy applies there: stray@", "fix: set webhooks.hooks.devices.enabled=false", "fix: set capsule.controller")

	r.Server.Kill()
	r.Admin().Run("kubectl", "patch", "apiservice", "v1alpha1.review.claimcheck.dev", "--type=json", "-p", `[{"op":"remove","path":"/spec/caBundle"}]`)
	down := doctor(1, "FAILED  API", "the APIService has no CA bundle", "failed calling webhook", "went on without it", "kubectl get pods -n claimcheck-system")
	kit.Lacks(t, down, path.Base(r.WebhookPath("tenants.validate")))

	r.Admin().Run("helm", "uninstall", "claimcheck", "-n", testenv.Namespace)
	doctor(1, "the APIService does not exist", "enforces nothing")
}
