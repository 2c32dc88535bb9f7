package install

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/claimcheck/claimcheck/artifacts"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

// capsuleCRDs are shaped like those of Capsule v0.14.0, whose rules have no storage, devices, conditions or mutate.
const capsuleCRDs = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: tenants.capsule.clastix.io}
spec:
  group: capsule.clastix.io
  scope: Cluster
  names: {kind: Tenant, plural: tenants}
  versions:
    - {name: v1beta2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {
        storageClasses: &open {type: object, x-kubernetes-preserve-unknown-fields: true},
        rules: {type: array, items: {type: object, properties: {
          namespaceSelector: *open, enforce: {type: object, properties: {action: {type: string, default: deny}, workloads: *open}}}}}}}}}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: capsuleconfigurations.capsule.clastix.io}
spec:
  group: capsule.clastix.io
  scope: Cluster
  names: {kind: CapsuleConfiguration, plural: capsuleconfigurations}
  versions: [{name: v1beta2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

func TestThePlatformsWishes(t *testing.T) {
	for name, crds := range map[string]string{"our CRD": artifacts.TenantCRD, "Capsule's CRD": capsuleCRDs} {
		t.Run(name, func(t *testing.T) {
			r := newReleaseWith(t, crds)
			r.Admin().Run("kubectl", "create", "-f", kit.WriteFile(t, "all.yaml", platformPolicies(t)))
			r.Tenant("web", "{}")
			r.Tenant("ml", "{}", "lab")
			r.Admin().Run("kubectl", "label", "tenant", "ml", "gpus=yes")
			r.Namespace("dev", kit.Of("web")+",env=dev")
			r.Namespace("prod", kit.Of("web")+",env=prod")
			kit.Eventually(t, func() error {
				return kit.Find(fmt.Sprintf("%+v", r.WaitForPolicy("at-most-two-gpus")), "Valid:true Message: Tenants:1")
			})

			alice, defaulted := r.As("alice"), r.Claim("prod/a", "")
			if alice.Create(defaulted).Is(kit.Allowed); ptr.Deref(defaulted.Spec.StorageClassName, "") != "replicated" {
				t.Errorf("production's claim is %+v", defaulted.Spec)
			}
			kit.Contains(t, alice.Create(r.Claim("dev/b", "storageClassName: replicated")).Is(reviewv1.ReasonStorageClassNotAllowed).Message, "may use standard and fast")
			large, shared := r.Claim("prod/c", "storageClassName: fast"), r.Claim("dev/d", "")
			large.Spec.Resources.Requests[corev1.ResourceStorage] = resource.MustParse("101Gi")
			shared.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
			alice.Create(large).Is(reviewv1.ReasonStorageClassDeniedByRule)
			alice.Create(shared).Is(reviewv1.ReasonStorageClassDeniedByRule)
			alice.Create(r.Claim("lab/e", "volumeAttributesClassName: turbo")).Is(reviewv1.ReasonAttributesClassNotAllowed)
			alice.Create(r.DeviceClaim("dev/f", "gpu")).Is(reviewv1.ReasonDeviceClassDeniedByRule)
			alice.Create(r.DeviceClaim("lab/g", "gpu", "gpu|other")).Is(kit.Allowed)
			alice.Create(kit.TemplateOf(r.DeviceClaim("lab/h", "gpu", "gpu", "gpu"))).Is(reviewv1.ReasonDeviceClassDeniedByRule)

			r.Admin().Run("helm", "uninstall", "claimcheck", "-n", testenv.Namespace)
			r.Admin().Run("kubectl", "get", "claimpolicy", "size-cap")
			r.upgrade()
		})
	}
}

func platformPolicies(t *testing.T) (all string) {
	files, err := filepath.Glob(kit.Path("artifacts/examples/policies/platform/*-*.yaml"))
	kit.Must(t, err)
	for _, file := range files {
		all += "---\n" + kit.Read(t, file)
	}
	return all
}

func TestTakingOverFromCapsule(t *testing.T) {
	r := newReleaseWith(t, capsuleCRDs)
	r.Apply("{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: p, metadata: {name: gp2, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}}")
	for _, mode := range []string{"false", "true"} {
		claim, err := yaml.Marshal(r.Claim("shop@/applied-"+mode, "storageClassName: gp2"))
		kit.Must(t, err)
		apply := []string{"apply", "--server-side=" + mode, "-f", "-", "-o", "jsonpath={.spec.storageClassName}"}
		kit.Contains(t, r.Admin().With(string(claim)).Run("kubectl", apply...), "Warning: ", "may not use the cluster's default")
		if again := r.Admin().With(string(claim)).Run("kubectl", apply...); again != r.Text("disk@") {
			t.Errorf("applied again: %s", again)
		}
	}
	r.As("alice").Create(r.Claim("shop@/reviewed", "storageClassName: gp2")).Is(kit.Allowed)
	kit.Contains(t, r.Admin().Expect(1, "kubectl", "claimcheck", "classes", "-n", r.Text("shop@")), "a claim that names it gets")

	review := func(namespace string) string {
		question := "---\n{apiVersion: review.claimcheck.dev/v1alpha1, kind: DeviceClassReview, spec: {classNames: [a]}}"
		return r.Admin().With(question).Run("kubectl", "create", "-n", r.Text(namespace), "-f", "-")
	}
	const lost, alert = "put that rule in a ClaimPolicy", `claimcheck_installation_problem{problem="TenantFieldsPruned"} `
	kit.Contains(t, r.Metrics(r.Ports), alert+"0")
	pruned := r.Admin().With(r.TenantManifest("wind@", "rules: [{enforce: {workloads: {}, devices: {classes: [{exp: a}]}}}]"))
	kit.Contains(t, pruned.Run("kubectl", "apply", "--validate=false", "-f", "-"), lost)
	r.Namespace("turbines@", kit.Of("wind@"))
	kit.Eventually(t, func() error {
		return errors.Join(kit.Find(review("turbines@"), lost), kit.Find(r.Metrics(r.Ports), alert+"1"))
	})
	kit.Lacks(t, review("shop@"), "Warning")
	r.Admin().Run("kubectl", "delete", "tenant", r.Text("wind@"))
	kit.Eventually(t, func() error { return kit.Find(r.Metrics(r.Ports), alert+"0") })

	r.Apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: capsule},
  webhooks: [{name: devices.validating.projectcapsule.dev, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: 'https://127.0.0.1:1'}}]}`)
	kit.Eventually(t, func() error { return kit.Find(review("shop@"), "webhooks.hooks.devices.enabled=false") })

	r.rollOut("capsule.replaceDefaultClass=false")
	r.As("alice").Create(r.Claim("shop@/refused", "storageClassName: gp2")).Is(reviewv1.ReasonStorageClassForbidden)
}
