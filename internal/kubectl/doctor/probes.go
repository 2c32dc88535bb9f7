package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/claimcheck/claimcheck/internal/kinds"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// material is what the cluster has that a probe can use. Each field is empty if it has none.
type material struct {
	namespace, tenant, volume string
	// versions has the best version that is served, by resource.
	versions map[string]schema.GroupVersion
}

func (e *examination) findMaterial(ctx context.Context) (*material, error) {
	m := &material{versions: map[string]schema.GroupVersion{}}
	for _, namespace := range e.namespaces {
		owner := namespace.GetLabels()[tenant.Label]
		exists := func(t engine.Object) bool { return t.GetName() == owner }
		if m.namespace == "" && namespace.GetDeletionTimestamp() == nil && slices.ContainsFunc(e.tenants, exists) {
			m.namespace, m.tenant = namespace.GetName(), owner
		}
	}
	for _, kind := range append(kinds.WithRole(kinds.Claim), kinds.Namespace, kinds.Tenant, kinds.ClaimPolicy, kinds.StatefulSet, kinds.PersistentVolume) {
		for _, apiVersion := range slices.Backward(kind.APIVersions) {
			served, err := e.cluster.Serves(ctx, apiVersion)
			if err != nil {
				return nil, err
			}
			if served {
				m.versions[kind.Resource] = kind.In(apiVersion).GroupVersion()
			}
		}
	}
	volumes, err := e.objects.Resource(corev1.SchemeGroupVersion.WithResource(kinds.PersistentVolume.Resource)).List(ctx, metav1.ListOptions{Limit: 1})
	if err == nil && len(volumes.Items) > 0 {
		m.volume = volumes.Items[0].GetName()
	}
	return m, err
}

// probe is a dry run that one webhook must be called for.
type probe struct {
	kind    *kinds.Kind
	version schema.GroupVersion
	// patched names the object to patch. Without it, one is created.
	namespace, patched string
	labels, spec       string
}

const (
	probeName   = "claimcheck-probe"
	storageSpec = "{storageClassName: '', selector: {}, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
)

// probeFor says what the cluster lacks if it cannot make a probe.
func (m *material) probeFor(hook *webhook) (_ probe, lacking string) {
	// Only a request without a class is sent for mutation, and only one with a class comes as far as validation.
	devices := "{devices: {requests: [{name: a, exactly: {deviceClassName: " + probeName + "}}]}}"
	if stageOf(hook) == "mutate" {
		devices = "{devices: {requests: [{name: a, exactly: {}}]}}"
	}
	claimRef := fmt.Sprintf("{claimRef: {namespace: %q, name: %s}}", cmp.Or(m.namespace, metav1.NamespaceDefault), probeName)
	labelled := fmt.Sprintf("{%s: %q}", tenant.Label, cmp.Or(m.tenant, probeName))
	p, known := map[string]probe{
		"persistentvolumeclaims":       {kind: kinds.PersistentVolumeClaim, spec: storageSpec},
		"resourceclaims":               {kind: kinds.ResourceClaim, spec: devices},
		"resourceclaimtemplates":       {kind: kinds.ResourceClaimTemplate, spec: "{spec: " + devices + "}"},
		"persistentvolumes":            {kind: kinds.PersistentVolume, spec: claimRef, labels: labelled},
		"unlabelled.persistentvolumes": {kind: kinds.PersistentVolume, spec: claimRef, labels: "{" + tenant.Label + ": null}"},
		"namespaces":                   {kind: kinds.Namespace, spec: "{}", labels: labelled},
		"tenants":                      {kind: kinds.Tenant, spec: "{owners: [{kind: User, name: " + probeName + "}], storageClasses: {allowed: [a]}}"},
		"claimpolicies":                {kind: kinds.ClaimPolicy, spec: "{tenantSelector: {}}"},
		"workloads": {kind: kinds.StatefulSet, spec: "{replicas: 0, selector: {matchLabels: {a: b}}, volumeClaimTemplates: [{metadata: {name: a}, spec: " + storageSpec + "}]," +
			" template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: none}]}}}"},
	}[subjectOf(hook)]
	if !known {
		return p, "this plugin is older than the server"
	}
	p.version = m.versions[p.kind.Resource]
	switch {
	case p.version.Empty():
		return p, "the cluster does not serve their API"
	case p.kind.Scope == kinds.Namespaced && m.namespace == "":
		return p, "no Tenant has a namespace yet"
	case p.kind == kinds.PersistentVolume && m.volume == "":
		return p, "there is no volume yet"
	case p.kind.Scope == kinds.Namespaced:
		p.namespace = m.namespace
	case p.kind == kinds.PersistentVolume:
		p.patched = m.volume
	}
	return p, ""
}

func (p probe) send(ctx context.Context, client dynamic.Interface) error {
	object := &unstructured.Unstructured{}
	text := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %q, labels: %s, annotations: {%s: ''}}, spec: %s}",
		p.version, p.kind.Name, cmp.Or(p.patched, probeName), cmp.Or(p.labels, "{}"), reviewv1.ProbeAnnotation, p.spec)
	if err := yaml.Unmarshal([]byte(text), object); err != nil {
		return err
	}
	resource, dryRun := client.Resource(p.version.WithResource(p.kind.Resource)).Namespace(p.namespace), []string{metav1.DryRunAll}
	if p.patched == "" {
		_, err := resource.Create(ctx, object, metav1.CreateOptions{DryRun: dryRun})
		return err
	}
	patch, err := json.Marshal(object)
	if err == nil {
		_, err = resource.Patch(ctx, p.patched, types.MergePatchType, patch, metav1.PatchOptions{DryRun: dryRun})
	}
	return err
}
