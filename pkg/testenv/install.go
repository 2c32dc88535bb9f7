package testenv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/claimcheck/claimcheck/artifacts"
)

// Apply applies every object of a YAML text on the server side, as the administrator.
func (e *Environment) Apply(ctx context.Context, manifest string) error {
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifest))
	for {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if len(object.Object) == 0 {
			continue
		}
		// A CRD that was just applied takes a moment to be served.
		if err := retry.OnError(wait.Backoff{Steps: 100, Duration: 50 * time.Millisecond}, meta.IsNoMatchError, func() error {
			return e.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("testenv"), client.ForceOwnership)
		}); err != nil {
			return fmt.Errorf("applying %s %q: %w", object.GetKind(), object.GetName(), err)
		}
	}
}

// Install applies the shipped manifest, with its Service leading to Ports on this machine.
func (e *Environment) Install(ctx context.Context) error {
	ports := strings.NewReplacer(" port: 443\n", fmt.Sprintf(" port: %d\n", e.Ports.API), " port: 9443\n", fmt.Sprintf(" port: %d\n", e.Ports.Webhook))
	if err := e.Apply(ctx, artifacts.ClaimPolicyCRD+"---\n"+ports.Replace(artifacts.Manifest)); err != nil {
		return err
	}
	return e.RouteService(ctx)
}

// RouteService makes claimcheck's Service a name for this machine, since no Pod runs here.
func (e *Environment) RouteService(ctx context.Context) error {
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: "claimcheck"}}
	return e.Client.Patch(ctx, service, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"type":"ExternalName","externalName":"localhost"}}`)))
}
