package diagnosis

import (
	"context"
	"encoding/json"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

var fieldsInUse = [][]string{
	{"spec", "rules", "enforce", "storage"},
	{"spec", "rules", "enforce", "devices"},
	{"spec", "rules", "enforce", "conditions"},
	{"spec", "rules", "mutate", "devices"},
}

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
	err := m.read(ctx, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/"+tenant.Resource+"."+tenant.SchemeGroupVersion.Group, &crd)
	if err == nil || apierrors.IsNotFound(err) {
		m.refillTenantsIfChanged(crd.Metadata.Generation)
	}
	if err != nil {
		return false, err
	}
	for _, version := range crd.Spec.Versions {
		if version.Name == tenant.SchemeGroupVersion.Version {
			return slices.ContainsFunc(fieldsInUse, func(path []string) bool { return !version.Schema.Root.keeps(path) }), nil
		}
	}
	return true, nil
}

// refillTenantsIfChanged takes 0 for a missing CRD. A new one has no Tenants to read again.
func (m *Monitor) refillTenantsIfChanged(generation int64) {
	if m.crdGeneration != nil && *m.crdGeneration != generation && generation > 1 {
		m.state.TenantCRDChanged()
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
