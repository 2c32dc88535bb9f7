package trust

import (
	"context"
	"encoding/json"
	"fmt"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/claimcheck/claimcheck/internal/server/controller"
	"github.com/claimcheck/claimcheck/internal/server/jsonpatch"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// registration is the APIService or a webhook configuration, with the changes to make to it.
type registration struct {
	client        dynamic.ResourceInterface
	name, version string
	endpoints     []endpoint
	patch         []jsonpatch.Operation
}

// endpoint is one place that tells kube-apiserver how to reach claimcheck.
type endpoint struct {
	// pointer leads to the object that holds the bundle and the service.
	pointer string
	// bundle is in base64.
	bundle string
	// webhook is the webhook's name, and empty for the APIService.
	webhook, path string
}

func (k *Keeper) targets() []controller.Target {
	targets := []controller.Target{
		{Resource: admissionregistrationv1.SchemeGroupVersion.WithResource("mutatingwebhookconfigurations"), Name: k.Name},
		{Resource: admissionregistrationv1.SchemeGroupVersion.WithResource("validatingwebhookconfigurations"), Name: k.Name},
	}
	if k.Certificate != nil {
		targets = append(targets, controller.Target{Resource: controller.APIServices, Name: reviewv1.SchemeGroupVersion.Version + "." + reviewv1.GroupName})
	}
	return targets
}

// readRegistrations passes over missing objects. They are the chart's, so none is ever created
// here, and an uninstall leaves none behind.
func (k *Keeper) readRegistrations(ctx context.Context) (found []*registration, _ error) {
	for _, target := range k.targets() {
		r, err := readRegistration(ctx, k.Dynamic.Resource(target.Resource), target.Name)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("reading %s %q: %w", target.Resource.Resource, target.Name, err)
		}
		found = append(found, r)
	}
	return found, nil
}

func readRegistration(ctx context.Context, client dynamic.ResourceInterface, name string) (*registration, error) {
	object, err := client.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	type clientConfig struct {
		CABundle string `json:"caBundle"`
		Service  struct {
			Path string `json:"path"`
		} `json:"service"`
	}
	var content struct {
		Spec     *clientConfig `json:"spec"`
		Webhooks []struct {
			Name         string       `json:"name"`
			ClientConfig clientConfig `json:"clientConfig"`
		} `json:"webhooks"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &content); err != nil {
		return nil, err
	}
	r := &registration{client: client, name: name, version: object.GetResourceVersion()}
	if content.Spec != nil {
		r.endpoints = append(r.endpoints, endpoint{pointer: "/spec", bundle: content.Spec.CABundle})
	}
	for i, webhook := range content.Webhooks {
		config := &webhook.ClientConfig
		r.endpoints = append(r.endpoints, endpoint{fmt.Sprintf("/webhooks/%d/clientConfig", i), config.CABundle, webhook.Name, config.Service.Path})
	}
	return r, nil
}

func (r *registration) set(pointer, value string) {
	r.patch = append(r.patch, jsonpatch.Add(pointer, value))
}

// save makes all changes in one write, which fails if the object has changed since it was read.
func (r *registration) save(ctx context.Context) error {
	if len(r.patch) == 0 {
		return nil
	}
	encoded, err := json.Marshal(append(r.patch, jsonpatch.IfVersion(r.version)))
	if err != nil {
		return err
	}
	_, err = r.client.Patch(ctx, r.name, types.JSONPatchType, encoded, metav1.PatchOptions{})
	return err
}
