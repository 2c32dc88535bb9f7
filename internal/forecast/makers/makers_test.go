package makers

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
)

func TestShipped(t *testing.T) {
	for _, maker := range Shipped() {
		table := &Table{}
		if errs := table.Add(*maker); len(errs) > 0 || len(maker.Tests) == 0 {
			t.Fatalf("%s has %d tests, and the errors %v", maker.Metadata.Name, len(maker.Tests), errs)
		}
		for _, test := range maker.Tests {
			if err := table.Run(t.Context(), &test); err != nil {
				t.Errorf("%s: %s: %v", maker.Metadata.Name, test.Name, err)
			}
		}
	}
}

func forecastOf(t *testing.T, table *Table, text string) (*workload.Workload, error) {
	t.Helper()
	var parsed unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(text), &parsed); err != nil {
		t.Fatal(err)
	}
	kind, _ := table.Kind(parsed.GroupVersionKind())
	object := kind.New().(*kinds.Custom)
	object.Unstructured = parsed
	return table.Workload(t.Context(), object, nil, NothingElse)
}

func TestStrangers(t *testing.T) {
	const ephemeral = "{containers: [{}], volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {}}}}]}"
	for spec, want := range map[string]string{
		"{roles: [{replicas: 2, job: {parallelism: 3, template: {spec: " + ephemeral + "}}}]}": "6 claims",
		"{template: {spec: " + ephemeral + "}, volumeClaimTemplates: [{}]}":                    "1 claims spec.volumeClaimTemplates seems",
		"{containers: [{}], volumeClaimTemplates: [{}]}":                                       "0 claims spec.volumeClaimTemplates seems",
		"{values: {db: {persistence: {size: 1Gi}}}}":                                           "0 claims spec.values.db.persistence seems",
		`{values: "db:\n  storageClass: fast"}`:                                                "0 claims spec.values seems",
		"{storage: {size: 1Gi}}":                                                               "0 claims spec.storage seems",
		"{gpus: {nvidia.com/gpu: 1}}":                                                          "0 claims spec.gpus.nvidia.com/gpu seems",
		"{containers: [{resources: {limits: {a.com/b: many}}}]}":                               "0 claims spec cannot be read",
		"{storage: {s3: {bucket: b}}, rule: 'sum by (storageclass) (x)', containers: [{}]}":    "0 claims",
	} {
		made, err := forecastOf(t, &Table{}, "{apiVersion: example.com/v1, kind: Thing, metadata: {name: a}, spec: "+spec+"}")
		if err != nil {
			t.Fatal(err)
		}
		count := int32(0)
		for _, claim := range made.Claims(nil) {
			count += claim.Replicas
		}
		got := strings.TrimSpace(fmt.Sprint(count, " claims ", strings.Join(made.Unforeseen, "; ")))
		if !strings.HasPrefix(got, want) || strings.HasSuffix(want, "claims") && got != want {
			t.Errorf("%s: got %q, want %q", spec, got, want)
		}
	}
}

func TestBadMakers(t *testing.T) {
	const known = "kinds: [{group: example.com, kind: Thing, resource: things, versions: [v1]}], creator: me, "
	for spec, want := range map[string]string{
		"claims: []":             "spec.kinds: Required",
		"kinds: [{group: apps}]": "spec.kinds[0].group",
		known + "claims: [{fields: {spec: object}}]":                            "spec.claims[0].name: Required",
		known + "claims: [{name: '1', fields: {spec: object}}]":                 "must be string, not int",
		known + "claims: [{name: object.a, fields: {spec.storageClass: item}}]": "has no such field",
		known + "claims: [{name: objet.a, fields: {spec: item}}]":               "undeclared reference to 'objet'",
	} {
		maker := Maker{TypeMeta: Type, Metadata: metav1.ObjectMeta{Name: "mine"}}
		if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &maker.Spec); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint((&Table{}).Add(maker)); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}

func TestAMakerOfTheSameNameChangesOnlyWhatItSets(t *testing.T) {
	table := &Table{}
	if errs := table.Add(Maker{TypeMeta: Type, Metadata: metav1.ObjectMeta{Name: "cloudnative-pg"}, Spec: Spec{Creator: "mine"}}); len(errs) > 0 {
		t.Fatal(errs)
	}
	made, err := forecastOf(t, table, "{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: pg}, spec: {storage: {size: 1Gi, storageClass: null}}}")
	if err != nil || len(made.Own) != 1 || made.Own[0].Controller != "mine" {
		t.Errorf("got %+v, %v", made, err)
	}
}

func TestExpansionIsBounded(t *testing.T) {
	const prometheus = "{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: p}, spec: {shards: %d, storage: {volumeClaimTemplate: %s}}}"
	for text, want := range map[string]string{
		fmt.Sprintf(prometheus, 2_000_000_000, "{}"):                                                     "would be over",
		fmt.Sprintf(prometheus, 1000, "{}"):                                                              "more than 256",
		fmt.Sprintf(prometheus, 100, "{metadata: {annotations: {a: "+strings.Repeat("a", 100_000)+"}}}"): "4 MiB",
		fmt.Sprintf(prometheus, 1, "{spec: {resources: {requests: {storage: '1e-999999999'}}}}"):         "exponent",
	} {
		if _, err := forecastOf(t, &Table{}, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.150s: got %v, want %s", text, err, want)
		}
	}
}

// An object with any of its values replaced gives claims or an error, and never a panic or a negative count.
func TestDamagedObjects(t *testing.T) {
	random, table := rand.New(rand.NewPCG(14, 0)), &Table{}
	var damage func(value any) any
	damage = func(value any) any {
		if random.IntN(12) == 0 {
			return []any{nil, "text", -3, 1 << 40, []any{nil}, map[string]any{}, true}[random.IntN(7)]
		}
		switch value := value.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				value[key] = damage(value[key])
			}
		case []any:
			for i := range value {
				value[i] = damage(value[i])
			}
		}
		return value
	}
	for _, maker := range Shipped() {
		for round := range 100 {
			var object map[string]any
			if err := json.Unmarshal(maker.Tests[round%len(maker.Tests)].Object, &object); err != nil {
				t.Fatal(err)
			}
			object["spec"] = damage(object["spec"])
			text, _ := json.Marshal(object)
			if made, err := forecastOf(t, table, string(text)); err == nil {
				for _, claim := range made.Claims(nil) {
					if claim.Replicas < 0 || claim.NameOf(claim.Replicas) == "" && claim.Replicas > 1 {
						t.Errorf("%s gives %+v", text, claim)
					}
				}
			}
		}
	}
}

func TestWhatAPodMultipliesCountsTowardsTheLimits(t *testing.T) {
	volumes := strings.Repeat(`{"name": "v", "ephemeral": {"volumeClaimTemplate": {"spec": {}}}},`, 200) + "{}"
	for want, object := range map[string]string{
		"more than 256": `{"apiVersion": "monitoring.coreos.com/v1", "kind": "Prometheus", "metadata": {"name": "p"}, "spec": {"shards": 2, "volumes": [` + volumes + `]}}`,
		"longer than any": `{"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "metadata": {"name": "j"},
			"spec": {"replicatedJobs": [{"name": "` + strings.Repeat("x", 300) + `", "template": {"spec": {"template": {"spec": {}}}}}]}}`,
	} {
		if err := (&Table{}).Run(t.Context(), &Test{Object: []byte(object)}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %.200v, want %q", err, want)
		}
	}
}
