package engine_test

import (
	"fmt"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

func example(b *testing.B, name string) *engine.Engine {
	documents, unread := manifest.Read([]string{"../../artifacts/examples/policies/" + name}, nil)
	objects, undecoded := manifest.Objects(documents, manifest.DescribesCluster)
	must(b, append(unread, undecoded...).Err())
	state := &memory.Objects{}
	for _, object := range objects {
		state.Add(object.Object)
	}
	return engine.New(state.Over(nil), engine.DefaultOptions())
}

func BenchmarkDeviceVerdict(b *testing.B) {
	e, request := example(b, "gpu"), deviceRequest(alice, "solar-gpu-h100")
	request.Namespace = "lab"
	for b.Loop() {
		if result, err := e.Claim(b.Context(), engine.ResourceClaims, engine.Admit, request); err != nil || !result.Allowed {
			b.Fatal(result, err)
		}
	}
}

func BenchmarkRestoreHandoff(b *testing.B) {
	e, request := example(b, "restore"), volumeRequest()
	request.Operation, request.Old, request.Object.(*corev1.PersistentVolumeClaim).Spec.VolumeName = admissionv1.Update, &corev1.PersistentVolumeClaim{}, "staged"
	request.User = authenticationv1.UserInfo{Username: "velero", Groups: []string{"system:serviceaccounts:openshift-adp"}}
	for b.Loop() {
		if result, err := e.Claim(b.Context(), engine.VolumeClaims, engine.Admit, request); err != nil || !result.Allowed {
			b.Fatal(result, err)
		}
	}
}

// BenchmarkFirstUse is what a Tenant's first claim pays for a condition that no other Tenant has.
func BenchmarkFirstUse(b *testing.B) {
	n := 0
	for b.Loop() {
		n++
		spec := fmt.Sprintf(`{"rules":[{"enforce":{"conditions":[{"expression":"!has(object.metadata.labels) || !('t%d' in object.metadata.labels)"}],"devices":{"classes":[{"exp":"^t%[1]d-[a-z]+$"}]}}}]}`, n)
		if result, err := shared.WithState(newEngine(b, spec).State()).Claim(b.Context(), engine.ResourceClaims, engine.Admit, deviceRequest(alice, "gpu")); err != nil || !result.Allowed {
			b.Fatal(result, err)
		}
	}
}
