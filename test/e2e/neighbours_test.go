package e2e

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/test/kit"
)

func TestAWebhookThatMutatesLater(t *testing.T) {
	for name, test := range map[string]struct {
		patch string
		want  reviewv1.Reason
	}{
		"names a volume":       {`{"op":"add","path":"/spec/volumeName","value":"theirs@"}`, reviewv1.ReasonCrossTenantVolume},
		"changes the class":    {`{"op":"add","path":"/spec/storageClassName","value":"slow"}`, reviewv1.ReasonStorageClassForbidden},
		"drops the term again": {`{"op":"add","path":"/spec/selector","value":{}}`, reviewv1.ReasonCrossTenantVolume},
	} {
		t.Run(name, func(t *testing.T) {
			s := guardedScene(t)
			server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				var review admissionv1.AdmissionReview
				if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
					t.Error(err)
					return
				}
				review.Response = &admissionv1.AdmissionResponse{
					UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: []byte(s.Text("[" + test.patch + "]")),
				}
				if err := json.NewEncoder(w).Encode(review); err != nil {
					t.Error(err)
				}
			}))
			defer server.Close()
			s.Apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: later@}
webhooks:
- name: later.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  reinvocationPolicy: IfNeeded
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop@}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [persistentvolumeclaims]}]
  clientConfig: {url: %q, caBundle: %s}`,
				server.URL, base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))))
			var err error
			kit.Eventually(t, func() error {
				if err = s.Client.Create(t.Context(), s.Claim("shop@/data", "storageClassName: fast, selector: {}"), client.DryRunAll); err == nil {
					return errors.New("the claim is still allowed")
				}
				return nil
			})
			s.Refused(err, test.want)
		})
	}
}

// This test changes the whole cluster, so it does not run beside the others.
func TestClusterDefaultClass(t *testing.T) {
	s := kit.NewScene(t, env)
	s.Tenant("solar@", "storageClasses: {default: home}", "shop@")
	s.Tenant("wind@", "{}", "turbines@")
	s.Namespace("free@", "")
	early, control := s.Claim("turbines@/early", "selector: {}"), s.Claim("free@/early", "")
	s.Create(early, control)
	s.Tenant("wind@", "storageClasses: {allowed: [fast]}")
	alice := s.As("alice")
	alice.Await(s.Claim("turbines@/late", ""), reviewv1.ReasonStorageClassRequired)

	class := &storagev1.StorageClass{ObjectMeta: s.Meta("common@", ""), Provisioner: kit.Provisioner}
	class.Annotations = map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
	s.Create(class)
	awaitDefault := func(want reviewv1.Reason) {
		alice.Await(s.Claim("turbines@/late", ""), want)
		kit.Eventually(t, func() error {
			if decision, _ := kit.DecisionOf(s.Client.Create(t.Context(), s.Claim("turbines@/late", ""), client.DryRunAll)); decision.Reason != want {
				return fmt.Errorf("admission says %+v", decision)
			}
			return nil
		})
	}
	awaitDefault(reviewv1.ReasonStorageClassForbidden)

	omitted := s.Claim("shop@/omitted", "")
	if alice.Create(omitted).Is(kit.Allowed); *omitted.Spec.StorageClassName != "home" {
		t.Errorf("the cluster's default beat the Tenant's: %q", *omitted.Spec.StorageClassName)
	}
	alice.Create(s.Claim("shop@/chosen", "storageClassName: common@")).Is(reviewv1.ReasonStorageClassForbidden)

	// Kubernetes hands its new default to older claims too.
	kit.Eventually(t, func() error {
		if s.Reload(control); control.Spec.StorageClassName == nil {
			return errors.New("the claim outside any Tenant has no class yet")
		}
		return nil
	})
	kit.Eventually(t, func() error {
		return kit.Find(kit.Read(t, env.Server.Log), `"name":"early"`)
	})
	if s.Reload(early); early.Spec.StorageClassName != nil {
		t.Errorf("the claim was given the forbidden class %q", *early.Spec.StorageClassName)
	}
	kit.Must(t, s.Client.Delete(t.Context(), class))
	awaitDefault(reviewv1.ReasonStorageClassRequired)
}
