package diagnosis

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/server/controller"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

var tenantCRD = controller.Target{
	Resource: runtimeschema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"},
	Name:     kinds.Tenant.GroupResource(),
}

// schemaDelay is how long a kube-apiserver may go on serving under a CRD's old schema.
const schemaDelay = 5 * time.Second

// schema is the part of a CRD's schema that decides what is pruned.
type schema struct {
	Properties    map[string]*schema `json:"properties"`
	Items         *schema            `json:"items"`
	KeepsUnknowns bool               `json:"x-kubernetes-preserve-unknown-fields"`
}

func (s *schema) keeps(path []string) bool {
	switch {
	case len(path) == 0:
		return true
	case s.Items != nil:
		return s.Items.keeps(path)
	case s.Properties[path[0]] != nil:
		return s.Properties[path[0]].keeps(path[1:])
	default:
		return s.KeepsUnknowns
	}
}

// checkTenantCRD reports whether the CRD prunes rules, and has the cache follow a change of it.
func (m *Monitor) checkTenantCRD(ctx context.Context) (bool, error) {
	var crd struct {
		Metadata struct {
			Generation int64 `json:"generation"`
		} `json:"metadata"`
		Spec struct {
			Versions []struct {
				Name   string `json:"name"`
				Schema struct {
					Root schema `json:"openAPIV3Schema"`
				} `json:"schema"`
			} `json:"versions"`
		} `json:"spec"`
	}
	err := m.read(ctx, path.Join("/apis", tenantCRD.Resource.GroupVersion().String(), tenantCRD.Resource.Resource, tenantCRD.Name), &crd)
	if err == nil || apierrors.IsNotFound(err) {
		m.refillTenantsIfChanged(crd.Metadata.Generation)
	}
	if err != nil {
		return false, err
	}
	for _, version := range crd.Spec.Versions {
		if version.Name == tenant.SchemeGroupVersion.Version {
			return slices.ContainsFunc(tenant.RuleFields(), func(path []string) bool { return !version.Schema.Root.keeps(path) }), nil
		}
	}
	return true, nil
}

// refillTenantsIfChanged takes 0 for a missing CRD.
func (m *Monitor) refillTenantsIfChanged(generation int64) {
	if m.crdGeneration != nil && *m.crdGeneration != generation {
		m.state.TenantCRDChanged()
		time.AfterFunc(schemaDelay, m.state.TenantCRDChanged)
	}
	m.crdGeneration = &generation
}

func (m *Monitor) read(ctx context.Context, path string, into any) error {
	body, err := m.client.Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}
