// Package cli runs the plugin through real kubectl, against the local cluster and offline.
package cli

import (
	"encoding/xml"
	"fmt"
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

var env = &testenv.Environment{ControllerManager: true, Scheduler: true}

func TestMain(m *testing.M) { kit.Main(m, env) }

// bothWays runs a command against the cluster, and offline on a dump of it, and requires the same output.
func bothWays(s *kit.Scene, args ...string) []kit.Result {
	s.T.Helper()
	const kinds = "tenants,claimpolicies,volumeattributesclasses,namespaces,pv,pvc,storageclasses,deviceclasses,resourceclaims,resourceclaimtemplates,statefulsets,configmaps," +
		"quota,limits,nodes,resourceslices,volumesnapshots,pods,deployments"
	s.ServeSnapshots()
	s.Admin().Run("kubectl", "wait", "--for=condition=established", "crd/volumesnapshots.snapshot.storage.k8s.io")
	dump := kit.WriteFile(s.T, "cluster.yaml", s.Admin().Run("kubectl", "get", kinds, "-A", "-o", "yaml", "--show-managed-fields"))
	args = append([]string{"claimcheck"}, append(args, "--explain")...)
	kit.Eventually(s.T, func() error {
		online, onlineStatus := s.Admin().Try("kubectl", append(args, "-o", "yaml")...)
		offline, offlineStatus := kit.Shell{T: s.T}.Try("kubectl", append(args, "-o", "yaml", "--state", dump)...)
		if online != offline || onlineStatus != offlineStatus {
			return fmt.Errorf("online, %d:\n%s\noffline, %d:\n%s", onlineStatus, online, offlineStatus, offline)
		}
		return nil
	})
	return s.Admin().Results(args[1:]...)
}

func expect(s *kit.Scene, results []kit.Result, want map[string]string) map[string]kit.Result {
	s.T.Helper()
	wanted, byName := map[string]string{}, map[string]kit.Result{}
	for name, reason := range want {
		wanted[s.Text(name)] = reason
	}
	for _, result := range results {
		byName[result.Name] = result
	}
	if got := kit.Reasons(results); !maps.Equal(got, wanted) {
		s.T.Errorf("got  %v\nwant %v", got, wanted)
	}
	return byName
}

func file(s *kit.Scene, objects ...any) string {
	var text string
	for _, object := range objects {
		document, isText := object.(string)
		if !isText {
			encoded, err := yaml.Marshal(object)
			kit.Must(s.T, err)
			document = string(encoded)
		}
		text += "---\n" + s.Text(strings.TrimSpace(document)) + "\n"
	}
	return kit.WriteFile(s.T, "app.yaml", text)
}

const ephemeral = "{volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: slow}}}}]}"

func TestWorkloadsAreJudgedAsTheirControllers(t *testing.T) {
	s := kit.NewScene(t, env)
	s.Tenant("solar@", `storageClasses: {default: fast}
rules:
- mutate: [{devices: {class: gpu}}]
- audience: [{kind: Group, name: "system:serviceaccounts:kube-system"}]
  enforce: {devices: {classes: [{exact: [reserved]}]}}
- audience: [{kind: User, name: "system:serviceaccount:kube-system:statefulset-controller"}]
  enforce: {action: allow, conditions: [{expression: "object.metadata.labels.app == 'db'"}], storage: {volumes: [{selector: {}}]}}`, "shop@")
	s.Volume("pv@", "", "elsewhere/reserved")
	results := expect(s, bothWays(s, "check", "--policy-only", "--for", "alice", "-n", s.Text("shop@"), "-f", file(s,
		s.Claim("/own", "volumeName: pv@"),
		s.DeviceClaim("/direct", "reserved", ""),
		kit.TemplateOf(s.DeviceClaim("/indirect", "reserved")),
		`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {ordinals: {start: 3}, selector: {matchLabels: {app: db}},
  template: {spec: `+ephemeral+`}, volumeClaimTemplates: [{metadata: {name: data}, spec: {volumeName: pv@}}]}}`,
		`{apiVersion: v1, kind: Pod, metadata: {name: pod}, spec: `+ephemeral+`}`,
		`{apiVersion: batch/v1, kind: CronJob, metadata: {name: cron}, spec: {jobTemplate: {spec: {template: {spec: `+ephemeral+`}}}}}`,
		`{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}`,
	)), map[string]string{
		"own": "VolumeNotGranted", "direct": "allowed", "indirect": "DeviceClassDeniedByRule", "data-db-3": "allowed",
		"db-3-tmp": "StorageClassForbidden", "pod-tmp": "StorageClassForbidden", "cron-xxxxx-xxxxx-tmp": "StorageClassForbidden",
	})
	kit.Contains(t, fmt.Sprint(results["data-db-3"]), "StatefulSet/db", "spec.storageClassName: fast", s.Text("tenant in (solar@)"))
	kit.Contains(t, fmt.Sprint(results["direct"].Changes), "r1: gpu")
	kit.Contains(t, fmt.Sprint(results["indirect"].Notes), "the template itself is allowed")
}

func TestAFirstDeploy(t *testing.T) {
	s := kit.NewScene(t, env)
	s.Namespace("waiting@", kit.Of("solar@"))
	s.Volume("taken@", kit.Of("wind@"), "elsewhere/reserved")
	app := file(s,
		s.TenantManifest("solar@", "storageClasses: {matchLabels: {open: 'yes'}}\ndeviceClasses: {}\nrules: [{enforce: {action: allow, storage: {volumes: [{selector: {}}]}}}]"),
		`{apiVersion: v1, kind: Namespace, metadata: {name: new@, labels: {capsule.clastix.io/tenant: solar@}}}`,
		`{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: p, metadata: {name: disk@, labels: {open: 'yes'}, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}}`,
		`{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu@}}`,
		`{apiVersion: v1, kind: PersistentVolume, metadata: {name: fresh@}}`,
		`{apiVersion: v1, kind: PersistentVolume, metadata: {name: taken@}}`,
		s.Claim("new@/fresh", "volumeName: fresh@"), s.Claim("new@/taken", "volumeName: taken@"), s.Claim("waiting@/other", "storageClassName: other"),
		s.DeviceClaim("waiting@/gpu", "gpu@"))
	expect(s, bothWays(s, "check", "--policy-only", "--for", "alice", "-f", app),
		map[string]string{"fresh": "allowed", "taken": "CrossTenantVolume", "other": "StorageClassForbidden", "gpu": "allowed"})

	kubeconfig, err := s.AddUser(s.Text("editor@"), "editors")
	kit.Must(t, err)
	kit.Contains(t, kit.Shell{T: t, Kubeconfig: kubeconfig}.Expect(1, "kubectl", "claimcheck", "check", "-f", app), "NamespaceNotFound", "checked against the cluster as it is")
}

func TestATightenedPolicy(t *testing.T) {
	s := kit.NewScene(t, env)
	s.Tenant("solar@", "owners: []", "shop@")
	s.Volume("pv@", "", "")
	bound, gpu := s.Claim("shop@/bound", "storageClassName: disk@"), kit.TemplateOf(s.DeviceClaim("shop@/gpu", "old"))
	app := file(s, bound, gpu, s.Claim("shop@/new", "storageClassName: disk@"))
	s.Create(bound, gpu, s.Claim("shop@/fine", "storageClassName: fast"))
	s.WaitForBound(bound, "pv@")
	s.Apply(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: shop@}, spec: {replicas: 0, selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: none}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}`)

	const tightened = "storageClasses: {allowed: [fast]}\nrules: [{enforce: {devices: {classes: [{exact: [old]}]}}}]"
	edit := file(s, s.TenantManifest("solar@", tightened))
	expect(s, bothWays(s, "diff", "--for", "alice", "-f", edit),
		map[string]string{"bound": "StorageClassForbidden", "gpu": "DeviceClassDeniedByRule", "data-db-0": "StorageClassRequired"})
	kit.Contains(t, s.Admin().Expect(1, "kubectl", "claimcheck", "diff", "-f", edit), "allowed -> StorageClassForbidden", "4 claims compared: 3 denied.")
	kit.Contains(t, s.Admin().Expect(2, "kubectl", "claimcheck", "diff", "-f", file(s, s.TenantManifest("solar@", "owners: []\nrules:\n- enforce: {devices: {clases: []}}"))),
		"app.yaml:8: spec.rules[0].enforce.devices.clases")

	s.Tenant("solar@", tightened)
	results := expect(s, bothWays(s, "check", "--policy-only", "--for", "alice", "-f", app), map[string]string{"bound": "allowed", "gpu": "allowed", "new": "StorageClassForbidden"})
	kit.Contains(t, fmt.Sprint(results["bound"].Notes, results["gpu"].Notes), "could not be created again (StorageClassForbidden)", "(DeviceClassDeniedByRule)")
	kit.Contains(t, s.Admin().Run("kubectl", "claimcheck", "diff", "-f", file(s, s.TenantManifest("solar@", "owners: []"), s.TenantManifest("solr", "owners: []"))),
		"StorageClassForbidden -> allowed", `no namespace belongs to Tenant "solr"`)

	// What the manifest itself changes is not spared.
	s.Create(s.Claim("shop@/data-grown-0", "storageClassName: fast"))
	expect(s, bothWays(s, "check", "--policy-only", "--for", "alice", "-f", file(s, s.Claim("shop@/fine", "storageClassName: slow"), kit.TemplateOf(s.DeviceClaim("shop@/gpu", "old", "old")),
		`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: grown, namespace: shop@}, spec: {replicas: 3, volumeClaimTemplates: [{metadata: {name: data}}]}}`)),
		map[string]string{"fine": "StorageClassForbidden", "gpu": "DeviceClassDeniedByRule", "data-grown-1": "StorageClassRequired"})

	s.StorageClass("fast", "")
	s.DeviceClass("old", "")
	classes := kit.Reasons(bothWays(s, "classes", "--for", "alice", "-n", s.Text("shop@")))
	if classes["fast"] != "allowed" || classes["old"] != "DeviceClassDeniedByRule" {
		t.Errorf("classes: %v", classes)
	}
}

func TestAuditAndItsFixes(t *testing.T) {
	s := kit.NewScene(t, env)
	s.Tenant("solar@", "owners: []", "shop@")
	s.Tenant("wind@", "owners: []", "turbines@")
	s.Namespace("free@", "")
	released := s.NewVolume("released@", "", "shop@/gone")
	released.Spec.ClaimRef.UID = "stale"
	s.Create(released)
	for name, volume := range map[string][2]string{
		"sound": {kit.Of("solar@"), "shop@/a"}, "platform": {"", "free@/a"}, "empty": {kit.Of(""), "gone/a"}, "orphan": {kit.Of("gone"), "gone/a"},
		"crossed": {kit.Of("solar@"), "turbines@/a"}, "open": {kit.Of("solar@"), ""}, "loose": {"", ""},
	} {
		s.Volume(name+"@", volume[0], volume[1])
	}
	own := func() (results []kit.Result) {
		for _, result := range bothWays(s, "audit") {
			if strings.HasSuffix(result.Name, s.Text("@")) {
				results = append(results, result)
			}
		}
		return results
	}
	faults := own()
	expect(s, faults, map[string]string{
		"released@": "Unlabelled", "empty@": "EmptyLabel", "orphan@": "MissingTenant", "crossed@": "ContradictsClaim", "open@": "OpenToBinding", "loose@": "OpenToBinding",
	})
	for _, fault := range faults {
		s.Admin().Run("sh", "-c", s.Text(strings.NewReplacer("TENANT", "solar@", "NAMESPACE", "shop@", "NEXT-CLAIM", "next").Replace(fault.Fix)))
	}
	s.WaitForOwner(&corev1.PersistentVolume{ObjectMeta: s.Meta("loose@", "")}, "solar@")
	expect(s, own(), nil)
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	s := kit.NewScene(t, env)
	s.Namespace("shop@", "")
	app := file(s, s.Claim("shop@/a", ""))
	kubeconfig, err := s.AddUser(s.Text("nobody@"))
	kit.Must(t, err)
	nobody := kit.Shell{T: t, Kubeconfig: kubeconfig}
	kit.Contains(t, nobody.Expect(2, "kubectl", "claimcheck", "check", "-f", app), "--clusterrole=claimcheck-review")
	kit.Contains(t, nobody.Expect(2, "kubectl", "claimcheck", "check", "-f", app, "--for", "bob"), "--clusterrole=claimcheck-inspect")
	kit.Contains(t, nobody.Expect(2, "kubectl", "claimcheck", "classes"), "--clusterrole=claimcheck-review")
	kit.Contains(t, kit.Shell{T: t, Kubeconfig: "/absent"}.Expect(2, "kubectl", "claimcheck", "check", "-f", app), "no kubeconfig", "--state")

	bare := &testenv.Environment{}
	kit.StartControlPlane(t, bare)
	admin := kit.Shell{T: t, Kubeconfig: bare.Kubeconfig}
	kit.Contains(t, admin.Expect(2, "kubectl", "claimcheck", "check", "-f", app), "claimcheck is not installed")
	kit.Contains(t, admin.Run("kubectl", "claimcheck", "audit"), "0 volumes, no faults")
}

func TestOutput(t *testing.T) {
	s, offline := kit.NewScene(t, env), kit.Shell{T: t}
	const hostile = "x\x1b[2J\n::error::<a>%0A"
	app := file(s, s.Claim("shop/"+hostile, "storageClassName: premium"), s.Claim("shop/fine", ""),
		`{apiVersion: example.com/v1, kind: Cache, metadata: {name: disk}, spec: {storageClass: premium}}`)
	broken := kit.WriteFile(t, "broken.yaml", "a: b\n c: d")
	run := func(status int, args ...string) string {
		return offline.Expect(status, "kubectl", append([]string{"claimcheck", "check", "--state", kit.Path("artifacts/examples/cluster.yaml")}, args...)...)
	}
	table := run(2, "-f", broken, "-f", app)
	kit.Contains(t, table, "broken.yaml:2: invalid YAML", "not checked:", "Cache/disk", "2 claims: 1 allowed, 1 denied, 1 other object not checked, 1 error.")
	github := run(1, "-f", app, "-o", "github")
	kit.Contains(t, github, "::error file="+app+",line=2,title=", "%250A")
	kit.Lacks(t, table+github, "\x1b", "\n::error::")

	var junit struct {
		Suite struct {
			Tests    int `xml:"tests,attr"`
			Failures int `xml:"failures,attr"`
		} `xml:"testsuite"`
	}
	if kit.Must(t, xml.Unmarshal([]byte(run(1, "-f", app, "-o", "junit")), &junit)); junit.Suite.Tests != 3 || junit.Suite.Failures != 1 {
		t.Errorf("junit: %+v", junit)
	}
	kit.Contains(t, run(2, "-f", "-"), "stdin: there is no Kubernetes object in it")
	kit.Contains(t, run(2, "-f", app, "-f", kit.WriteFile(t, "out.yaml", "Error: chart not found")), "out.yaml: there is no Kubernetes object")
	kit.Contains(t, run(0, "-f", kit.WriteFile(t, "none.yaml", "{apiVersion: v1, kind: List, items: []}")), "No claims in the input")
	kit.Contains(t, run(0, "-n", "free", "-f", file(s, "{apiVersion: v1, kind: Namespace, metadata: {name: free}}", s.Claim("/a", "storageClassName: standard"))), `note: namespace "free" is in no Tenant`)
	kit.Contains(t, run(0, "-f", kit.WriteFile(t, "kustomization.yaml", "namespace: shop")), "not checked", "with -k")
	kit.Contains(t, run(2, "-f", file(s, s.TenantManifest("solar", "rules: [{enforce: {action: alow, storage: {}}}]"))), "spec.rules[0].enforce.action")
	kit.Contains(t, run(2, "-f", app, "--as", "alice"), "use --for")
	kit.Contains(t, offline.Expect(2, "kubectl", "claimcheck", "check", "-f", app, "--state", "-"), "did the dump fail")
	kit.Contains(t, run(2, "-f", app, "-o", "wide"), "must be one of")
	kit.Contains(t, run(2, "-f", app, "--state", broken), "broken.yaml:2")
	kit.Contains(t, offline.Run("kubectl-claimcheck", "__complete", "check", "--state", kit.Path("artifacts/examples/cluster.yaml"), "-n", ""), "turbines")
}

func TestPolicyTests(t *testing.T) {
	offline := kit.Shell{T: t}
	kit.Lacks(t, offline.Run("kubectl", "claimcheck", "test", kit.Path("artifacts/examples/policies")), "no case reached")
	suite := func(cases string) string {
		return kit.WriteFile(t, "tests.yaml", fmt.Sprintf("apiVersion: claimcheck.dev/v1alpha1\nkind: PolicyTest\nstate: [%q]\ncases:\n%s", kit.Path("artifacts/examples/policies/gpu"), cases))
	}
	kit.Contains(t, offline.Expect(1, "kubectl", "claimcheck", "test", suite(`- {namespace: web, classNames: [a], expect: {allowed: true}}
- {namespace: web, classNames: [a], expect: {allowed: false, rule: 1}}
- {namespace: web, classNames: [a], expect: {allowed: false}}`)),
		"tests.yaml:5", "expected allowed, got DeviceClassDeniedByRule", "expected rule 1 to decide", "tenant.yaml:14: no case reached rule 1", "3 cases: 1 passed, 2 failed.")
	for cases, want := range map[string]string{
		"- {namespace: web, classNames: [a]}":                                        "expect needs",
		"- {namespace: web, classNames: [a], expect: {sets: {storageClassName: a}}}": "expect needs",
		"- {namespace: wbe, classNames: [a], expect: {allowed: false}}":              "does not exist",
		"- {namespace: web, classNames: [a], expect: {alowed: true}}":                `tests.yaml:5: unknown field "cases[0].expect.alowed"`,
		"- {namespace: web, claim: {spec: {x: 1}}, expect: {allowed: true}}":         `unknown field "spec.x"`,
	} {
		kit.Contains(t, offline.Expect(2, "kubectl", "claimcheck", "test", suite(cases)), want)
	}
}
