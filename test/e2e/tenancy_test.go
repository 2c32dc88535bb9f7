package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
	"github.com/claimcheck/claimcheck/test/kit"
)

const forbidden = reviewv1.ReasonForbidden

func TestNamespaceGuard(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", gpuPolicy)
	s.Tenant("wind@", "{}")
	s.Apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: solar@}
rules: [{apiGroups: [capsule.clastix.io], resources: [tenants], resourceNames: [solar@], verbs: [update]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: solar@}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: solar@}
subjects: [{kind: User, name: keeper@}]`)
	shop, free := s.Namespace("shop@", kit.Of("solar@")), s.Namespace("free@", "")
	alice, keeper := s.As("alice").Client, s.As("keeper@").Client

	for _, test := range []struct {
		namespace     *corev1.Namespace
		labels        string
		alice, keeper reviewv1.Reason
	}{
		{shop, `"team":"web"`, kit.Allowed, kit.Allowed},
		{shop, `"capsule.clastix.io/tenant":null`, forbidden, kit.Allowed},
		{shop, `"capsule.clastix.io/tenant":"wind@"`, forbidden, forbidden},
		{shop, `"device-profile":"gpu"`, forbidden, kit.Allowed},
		{shop, `"resource.kubernetes.io/admin-access":"true"`, forbidden, kit.Allowed},
		{free, `"capsule.clastix.io/tenant":"solar@"`, forbidden, kit.Allowed},
		{free, `"device-profile":"gpu"`, kit.Allowed, kit.Allowed},
	} {
		patch := merge(s, `{"metadata":{"labels":{`+test.labels+`}}}`)
		for caller, want := range map[client.Client]reviewv1.Reason{alice: test.alice, keeper: test.keeper} {
			s.Refused(caller.Patch(t.Context(), test.namespace.DeepCopy(), patch, client.DryRunAll), want)
			s.Refused(caller.Status().Patch(t.Context(), test.namespace.DeepCopy(), patch, client.DryRunAll), want)
		}
	}
	shop.Labels = nil
	s.Refused(alice.SubResource("finalize").Update(t.Context(), shop), forbidden)
	s.Refused(alice.Create(t.Context(), &corev1.Namespace{ObjectMeta: s.Meta("new@", kit.Of("solar@"))}), forbidden)
	kit.Must(t, keeper.Create(t.Context(), &corev1.Namespace{ObjectMeta: s.Meta("new@", kit.Of("solar@"))}))
}

func TestANewLabelCountsAtOnce(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", classRules("deny", "{exp: .*}"))
	alice := s.As("alice")
	for i := range 10 {
		namespace := s.Namespace(fmt.Sprint("joining@-", i), "")
		claim := s.DeviceClaim(namespace.Name+"/gpu", "any")
		alice.Await(claim, kit.Allowed)
		kit.Must(t, s.Patch(namespace, `{"metadata":{"labels":{"capsule.clastix.io/tenant":"solar@"}}}`))
		outcome, _, err := alice.Review(claim)
		kit.Must(t, err)
		outcome.Is(reviewv1.ReasonDeviceClassDeniedByRule)
	}
}

func TestSavingATenant(t *testing.T) {
	s := newScene(t)
	output := s.Admin().With(s.TenantManifest("solar@", `rules:
- audience: [{kind: Custom, name: Everybody}]
  enforce: {conditions: [{expression: "1 + 1"}], devices: {clases: [{exp: x}]}}
- enforce: {devices: {classes: [{exp: "("}]}}`)).Expect(1, "kubectl", "create", "-f", "-")
	kit.Contains(t, output, "spec.rules[0].audience[0].name", "spec.rules[0].enforce.conditions[0].expression",
		"spec.rules[0].enforce.devices.clases", "spec.rules[1].enforce.devices.classes[0].exp")
	kit.Contains(t, s.Admin().With(s.TenantManifest("solar@", "owners: alice")).Expect(1, "kubectl", "create", "-f", "-"), "spec.owners")

	s.Tenant("stored@", "owners: []")
	for _, key := range []string{"Owners", "Rules", "storageclasses", "DeviceClasses", "storageClass", "rule", "enforce", "allowed"} {
		kit.Contains(t, s.Admin().With(s.TenantManifest("solar@", key+": []")).Expect(1, "kubectl", "create", "-f", "-"), "spec."+key)
		kit.Contains(t, s.Admin().Expect(1, "kubectl", "patch", "tenant", s.Text("stored@"), "--type=merge", "-p", `{"spec":{"`+key+`":[]}}`), "spec."+key)
	}
}

func TestWarningsOnSavingATenant(t *testing.T) {
	s := newScene(t)
	save := func(status int, spec string) string {
		return s.Admin().With(s.TenantManifest("solar@", spec)).Expect(status, "kubectl", "create", "--dry-run=server", "-f", "-")
	}
	kit.Contains(t, save(1, "rules: [{audiences: [{kind: User, name: velero}], enforce: {action: allow, storage: {volumes: [{selector: {}}]}}}]"),
		"spec.rules[0].audiences", `did you mean "audience"`)
	output := save(0, `rules:
- enforce: {conditions: [{expression: "'ReadWriteMany' in object.spec.accessModes"}]}
- enforce: {storage: {volumes: [{selector: {}}]}}
- enforce: {storage: {}}`)
	kit.Contains(t, output, "Warning: spec.rules[0].enforce can never fire", "Warning: spec.rules[2].enforce.storage can never fire")
	kit.Lacks(t, output, "rules[1]")
	kit.Lacks(t, save(0, "{cordoned: true, fromALaterCapsule: 1, rules: [{permissions: {}, enforce: {action: deny, services: {}}}]}"), "Warning")
}

// This test changes the whole cluster, so it does not run beside the others.
func TestBesideCapsule(t *testing.T) {
	s := kit.NewScene(t, env)
	s.Tenant("solar@", `namespaceOptions: {additionalMetadata: {labels: {tier: lead}}}
rules:
- {namespaceSelector: {matchLabels: {tier: gold, kubernetes.io/metadata.name: shop@}}, enforce: {action: allow, devices: {classes: [{exp: .*}]}}}`)
	shop := s.Namespace("shop@", kit.Of("solar@"))
	hook := "\n- {name: %s.validating.projectcapsule.dev, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: 'https://127.0.0.1:1'}}"
	s.Apply("apiVersion: admissionregistration.k8s.io/v1\nkind: ValidatingWebhookConfiguration\nmetadata: {name: capsule}\nwebhooks:" +
		fmt.Sprintf(hook, "pvc") + fmt.Sprintf(hook, "namespaces"))
	ask := s.Admin().With(s.Text("{\"apiVersion\":\"review.claimcheck.dev/v1alpha1\",\"kind\":\"StorageAccessReview\",\"metadata\":{\"namespace\":\"shop@\"},\"spec\":{\"claim\":{}}}"))
	awaitWarning := func(want bool) {
		kit.Eventually(t, func() error {
			if output := ask.Run("kubectl", "create", "-f", "-"); strings.Contains(output, "webhooks.hooks.persistentvolumeclaims.enabled") != want {
				return errors.New(output)
			}
			return nil
		})
	}
	join := func(otherLabels string) error {
		return s.As("alice").Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: s.Meta("new@", kit.Of("solar@")+otherLabels)}, client.DryRunAll)
	}
	awaitWarning(true)
	kit.Contains(t, s.Metrics(env.Ports), `claimcheck_installation_problem{problem="CapsuleClaimWebhook"} 1`)
	kit.Must(t, join(""))
	kit.Must(t, join(",tier=lead,team=web"))
	for key, value := range map[string]string{"tier": "gold", "resource.kubernetes.io/admin-access": "true"} {
		s.Refused(join(","+key+"="+value), forbidden)
		patch := merge(s, fmt.Sprintf(`{"metadata":{"labels":{%q:%q}}}`, key, value))
		s.Refused(s.As("alice").Client.Patch(t.Context(), shop.DeepCopy(), patch, client.DryRunAll), forbidden)
		kit.Must(t, s.As(engine.DefaultOptions().Controller).Client.Patch(t.Context(), shop.DeepCopy(), patch, client.DryRunAll))
	}

	s.Admin().Run("kubectl", "delete", "validatingwebhookconfiguration", "capsule")
	awaitWarning(false)
	s.Refused(join(""), forbidden)
}
