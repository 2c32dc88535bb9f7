package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/claimcheck/claimcheck/internal/forecast/makers"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/test/kit"
)

// serveOperators installs a CRD without a schema for each kind of the table. No operator runs.
func serveOperators(s *kit.Scene) {
	for _, maker := range makers.Shipped() {
		for _, kind := range maker.Spec.Kinds {
			var versions []string
			for i, version := range kind.Versions {
				versions = append(versions, fmt.Sprintf("{name: %s, served: true, storage: %v, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}", version, i == 0))
			}
			s.Apply(fmt.Sprintf("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.%s}, spec: {group: %[2]s, scope: %s, names: {kind: %s, plural: %[1]s}, versions: [%[5]s]}}",
				kind.Resource, kind.Group, map[bool]string{false: "Namespaced", true: "Cluster"}[kind.ClusterScoped], kind.Kind, strings.Join(versions, ",")))
		}
	}
	s.Admin().Run("kubectl", "wait", "--for=condition=established", "crd", "--all")
}

func postgres(instances int, size string) string {
	return fmt.Sprintf("{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: pg, namespace: shop@}, spec: {instances: %d, storage: {size: %s, storageClass: disk@}}}", instances, size)
}

func TestAnOperatorsClaimsCountOnce(t *testing.T) {
	s := kit.NewScene(t, env)
	editor := shopWithQuota(s, "requests.storage: 3Gi")
	expectFates(s, bothWays(s, "check", "-f", file(s, postgres(4, "1Gi"))), map[string]string{"pg-1": "Provisioned", "pg-4": "QuotaExceeded"})

	for _, name := range []string{"pg-1", "pg-2"} {
		claim := s.Claim("shop@/"+name, "storageClassName: disk@")
		s.Create(claim)
		s.Provision(claim, name+"@")
	}
	expectFates(s, bothWays(s, "check", "-f", file(s, postgres(3, "1Gi"))), map[string]string{"pg-3": "Provisioned"})
	expectFates(s, editor.Results("check", "-f", file(s, postgres(2, "1500Mi"))), map[string]string{"pg-1": "ResizeForbidden"})

	serveOperators(s)
	s.Apply(postgres(4, "1Gi"))
	expectFates(s, s.Admin().Results("why", "clusters.postgresql.cnpg.io/pg", "-n", s.Text("shop@")), map[string]string{"pg-3": "Provisioned", "pg-4": "QuotaExceeded"})
}

func TestTemplatesAndExtendedResources(t *testing.T) {
	s := kit.NewScene(t, env)
	editor := shopWithQuota(s, "count/resourceclaims.resource.k8s.io: 5")
	s.DriverClass("gpu@")
	s.GPUNode("node@", "a", 8)
	s.Create(kit.TemplateOf(s.DeviceClaim("shop@/stored", "gpu@")))
	jobs := func(spec string) string {
		return file(s, "{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: js, namespace: shop@}, spec: {replicatedJobs: [{name: w, replicas: 6, template: {spec: {template: {spec: "+spec+"}}}}]}}")
	}
	expectFates(s, bothWays(s, "check", "-f", jobs("{resourceClaims: [{name: g, resourceClaimTemplateName: stored}]}")), map[string]string{"xxxxx-stored-xxxxx": "QuotaExceeded"})
	expectFates(s, bothWays(s, "check", "-f", jobs("{resourceClaims: [{name: g, resourceClaimTemplateName: missing}]}")), map[string]string{"missing": "ClaimMissing"})

	s.Tenant("solar@", "deviceClasses: {allowed: [other]}")
	const claim = "js-w-xxxxx-extended-resources-xxxxx"
	expectFates(s, bothWays(s, "check", "-f", jobs("{containers: [{resources: {limits: {deviceclass.resource.kubernetes.io/gpu@: 1}}}]}")), map[string]string{claim: "DeviceClassForbidden"})
	named := jobs("{containers: [{resources: {limits: {example.com/gpu: 1}}}]}")
	kit.Contains(t, s.Admin().Run("kubectl", "claimcheck", "check", "-f", named), "No claims in the input.")
	kit.Contains(t, editor.Run("kubectl", "claimcheck", "check", "-f", named), "whether a DeviceClass serves example.com/gpu cannot be told")
	class := file(s, "{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: new@}, spec: {extendedResourceName: example.com/gpu}}")
	expectFates(s, bothWays(s, "check", "-f", named, "-f", class), map[string]string{claim: "DeviceClassForbidden"})

	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: ml, namespace: shop@}, spec: {containers: [{name: c, image: none, resources: {limits: {example.com/gpu: 1}}}]}}"
	b := kit.NewBackup(t)
	b.Add(parseAs(s, kinds.Pod, pod), parseAs(s, kinds.DeviceClass, kit.Read(t, class)))
	expectFates(s, bothWays(s, "restore", "--backup", b.Write("")), map[string]string{"ml-extended-resources-xxxxx": "DeviceClassForbidden"})
	s.Apply(pod)
	kit.Contains(t, editor.Run("kubectl", "claimcheck", "why", "pod/ml", "-n", s.Text("shop@")), "whether a DeviceClass serves example.com/gpu cannot be told")
}

func TestWhatAnOperatorWillFillInIsNotSentAsADryRun(t *testing.T) {
	s := kit.NewScene(t, env)
	editor := shopWithQuota(s, "persistentvolumeclaims: 5")
	disk := file(s, "{apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {name: disk, namespace: shop@}, spec: {source: {blank: {}}, storage: {storageClassName: disk@}}}")
	expectFates(s, editor.Results("check", "-f", disk), map[string]string{"disk": "Provisioned"})
}

func TestKustomize(t *testing.T) {
	s, offline := kit.NewScene(t, env), kit.Shell{T: t}
	folder := filepath.Dir(file(s, s.Claim("other/data", "storageClassName: standard")))
	check := func(status int, kustomization string) string {
		kit.Must(t, os.WriteFile(filepath.Join(folder, "kustomization.yaml"), []byte(kustomization), 0o600))
		return offline.Expect(status, "kubectl", "claimcheck", "check", "-k", folder, "--state", kit.Path("artifacts/examples/cluster.yaml"))
	}
	const base = "resources: [app.yaml]\nnamespace: shop\nnamePrefix: prod-\n"
	kit.Contains(t, check(0, base), "shop/prod-data")
	kit.Contains(t, check(1, base+`patches: [{target: {name: data}, patch: '[{"op": "add", "path": "/spec/storageClassName", "value": "premium"}]'}]`), "StorageClassForbidden")
	kit.Contains(t, check(2, "resources: [absent.yaml]"), folder, "absent.yaml")

	// The order decides which claim a quota refuses.
	folder = filepath.Dir(file(s, s.Claim("other/second", ""), s.Claim("other/first", "")))
	for _, output := range []string{check(0, base), offline.Run("kubectl", "kustomize", folder)} {
		_, afterFirst, _ := strings.Cut(output, "prod-first")
		kit.Contains(t, afterFirst, "prod-second")
	}
}

func TestWarningsOnApply(t *testing.T) {
	s := kit.NewScene(t, env)
	editor := shopWithQuota(s, "requests.storage: 2Gi")
	apply := func(manifest string) string { return editor.With(s.Text(manifest)).Run("kubectl", "apply", "-f", "-") }
	kit.Lacks(t, apply(statefulSet(1, "1Gi")), "Warning")
	kit.Eventually(t, func() error {
		return kit.Find(s.Admin().Run("kubectl", "get", "quota", "-n", s.Text("shop@"), "-o", "jsonpath={.items[0].status.used}"), "1Gi")
	})
	kit.Contains(t, apply(statefulSet(3, "1Gi")), `Warning: PersistentVolumeClaim "data-db-2" would be denied (QuotaExceeded)`, "configured")

	deployment := func(spec string) string {
		return apply("{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop@}, spec: {replicas: 1, paused: true, " + podTemplate(spec) + "}}")
	}
	kit.Contains(t, deployment("resourceClaims: [{name: g, resourceClaimTemplateName: gpu}]"), `until the ResourceClaimTemplate "gpu" exists`)
	s.Create(kit.TemplateOf(s.DeviceClaim("shop@/other", "absent")))
	kit.Contains(t, deployment("resourceClaims: [{name: g, resourceClaimTemplateName: other}]"), "would stay Pending (ClassNotFound)")
}

// Every object in the tests of the table that has claims gets a warning, and no other costs a call.
func TestTheWarningWebhookIsCalledForClaimsAlone(t *testing.T) {
	s := kit.NewScene(t, env)
	s.Tenant("solar@", "{storageClasses: {allowed: [none]}, deviceClasses: {allowed: [none]}}", "shop@")
	serveOperators(s)
	create := func(manifest string) string {
		return s.Admin().With(manifest).Run("kubectl", "create", "--dry-run=server", "-n", s.Text("shop@"), "-f", "-")
	}
	without := []string{
		"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: a}, spec: {" + podTemplate("") + "}}",
		"{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: none, resources: {limits: {cpu: 1}}}], volumes: [{name: v, emptyDir: {}}]}}",
		"{apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: a}, spec: {headGroupSpec: {template: {spec: {}}}}}",
	}
	with := []string{"{apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: " +
		"{restartPolicy: Never, containers: [{name: c, image: none, resources: {limits: {deviceclass.resource.kubernetes.io/gpu: 1}}}]}}}}}}"}
	for _, maker := range makers.Shipped() {
		for _, test := range maker.Tests {
			var object unstructured.Unstructured
			kit.Must(t, json.Unmarshal(test.Object, &object))
			_, refers, _ := unstructured.NestedMap(object.Object, "spec", "workloadRef")
			switch {
			case refers || len(test.Others) > 0 && object.GetKind() == "Workflow" || object.GetKind() == "Kafka" && len(test.Claims) == 0:
			case len(test.Claims) > 0:
				with = append(with, string(test.Object))
			default:
				without = append(without, string(test.Object))
			}
		}
	}
	for _, manifest := range with {
		if output := create(manifest); !strings.Contains(output, "would be denied") {
			t.Errorf("no warning for %s:\n%s", manifest, output)
		}
	}
	calls := func() string {
		page := s.Admin().Run("kubectl", "get", "--raw", "/metrics")
		return fmt.Sprint(regexp.MustCompile(`(?m)^apiserver_admission_(webhook_request_total|match_condition_evaluation_errors_total).*workloads.warn.*$`).FindAllString(page, -1))
	}
	before := calls()
	for _, manifest := range without {
		kit.Lacks(t, create(manifest), "Warning")
	}
	if after := calls(); after != before || !strings.Contains(before, "request_total") || strings.Contains(after, "errors_total") {
		t.Errorf("before: %s\nafter: %s", before, after)
	}
}

func TestWhatLooksLikeAClaimIsNeverPassedOver(t *testing.T) {
	for _, manifest := range []string{
		"{apiVersion: scheduling.k8s.io/v1alpha2, kind: PodGroup, metadata: {name: a}, spec: {resourceClaims: [{name: g, resourceClaimTemplateName: gpu}]}}",
		"{apiVersion: postgresql.cnpg.io/v2, kind: Cluster, metadata: {name: a}, spec: {storage: {size: 1Gi}}}",
	} {
		output := kit.Shell{T: t}.With(manifest).Expect(1, "kubectl", "claimcheck", "check", "-f", "-", "--fail-on", "unchecked", "--state", kit.Path("artifacts/examples/cluster.yaml"))
		kit.Contains(t, output, "1 other object not checked")
	}
}

func TestAWarningForAReplicaWhoseClaimWasDeleted(t *testing.T) {
	s := kit.NewScene(t, env)
	s.StorageClass("old@", "")
	s.Tenant("solar@", "storageClasses: {allowed: [old@]}", "shop@")
	s.Create(s.Claim("shop@/data-db-0", "storageClassName: old@"), s.Claim("shop@/data-db-2", "storageClassName: old@"))
	output := s.Admin().With(s.Text(statefulSet(3, "1Gi"))).Run("kubectl", "create", "--dry-run=server", "-f", "-")
	kit.Contains(t, output, `"data-db-1" would be denied`)
}
