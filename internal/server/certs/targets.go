package certs

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

var apiServices = schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}

// target is an APIService or a webhook configuration.
type target struct {
	client        dynamic.ResourceInterface
	name, version string
	// bundles maps the JSON pointer of each CA bundle to its value, in base64.
	bundles map[string]string
}

type targets []target

type bundleHolder struct {
	CABundle string `json:"caBundle"`
}

// readTargets passes over missing objects. They are the chart's, so none is ever created here,
// and an uninstall leaves none behind.
func readTargets(ctx context.Context, client dynamic.Interface, name string) (targets, error) {
	var found targets
	for resource, name := range map[schema.GroupVersionResource]string{
		apiServices: reviewv1.SchemeGroupVersion.Version + "." + reviewv1.GroupName,
		admissionregistrationv1.SchemeGroupVersion.WithResource("mutatingwebhookconfigurations"):   name,
		admissionregistrationv1.SchemeGroupVersion.WithResource("validatingwebhookconfigurations"): name,
	} {
		object, err := client.Resource(resource).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		}
		var holders struct {
			Spec     *bundleHolder `json:"spec"`
			Webhooks []struct {
				ClientConfig bundleHolder `json:"clientConfig"`
			} `json:"webhooks"`
		}
		if err == nil {
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &holders)
		}
		if err != nil {
			return nil, fmt.Errorf("reading %s %q: %w", resource.Resource, name, err)
		}
		t := target{client.Resource(resource), name, object.GetResourceVersion(), map[string]string{}}
		if holders.Spec != nil {
			t.bundles["/spec/caBundle"] = holders.Spec.CABundle
		}
		for i, webhook := range holders.Webhooks {
			t.bundles[fmt.Sprintf("/webhooks/%d/clientConfig/caBundle", i)] = webhook.ClientConfig.CABundle
		}
		found = append(found, t)
	}
	return found, nil
}

// trust writes the bundle wherever it differs, and reports whether it did anywhere.
func (all targets) trust(ctx context.Context, bundle []byte) (differed bool, err error) {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value string `json:"value"`
	}
	wanted := base64.StdEncoding.EncodeToString(bundle)
	for _, t := range all {
		patch := []operation{{"replace", "/metadata/resourceVersion", t.version}}
		for pointer, held := range t.bundles {
			if held != wanted {
				patch = append(patch, operation{"add", pointer, wanted})
			}
		}
		if len(patch) == 1 {
			continue
		}
		differed = true
		encoded, patchErr := json.Marshal(patch)
		if patchErr == nil {
			_, patchErr = t.client.Patch(ctx, t.name, types.JSONPatchType, encoded, metav1.PatchOptions{})
		}
		err = errors.Join(err, patchErr)
	}
	return differed, err
}
