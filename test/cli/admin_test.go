package cli

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/claimcheck/claimcheck/artifacts"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

// rows gives "kind namespace/name outcome" for each result that is about the scene.
func rows(s *kit.Scene, results []kit.Result) (found []string) {
	for _, r := range results {
		row := fmt.Sprintf("%s %s %s", r.Kind, strings.TrimPrefix(r.Namespace+"/"+r.Name, "/"), r.Outcome)
		if unsuffixed := strings.ReplaceAll(row+" ", s.Text("@"), "@"); unsuffixed != row+" " {
			found = append(found, strings.TrimSpace(unsuffixed))
		}
	}
	return found
}

func expectRows(s *kit.Scene, results []kit.Result, want ...string) {
	s.T.Helper()
	if got := rows(s, results); !slices.Equal(got, want) {
		s.T.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestDiffAndWhoCan(t *testing.T) {
	s := kit.NewScene(t, env)
	s.Tenant("solar@", "{storageClasses: {allowed: [disk@, fast@]}, deviceClasses: {allowed: [gpu@]}}", "prod@")
	s.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: dev@, labels: {capsule.clastix.io/tenant: solar@, env: dev}}}")
	s.StorageClass("fast@", "")
	s.DeviceClass("gpu@", "")
	s.Volume("pv@", "pool=pool@", "")
	s.Create(s.Claim("prod@/data", "storageClassName: fast@"))
	const (
		notInDev = "{namespaceSelector: {matchLabels: {env: dev}}, enforce: {storage: {classes: [{exact: [fast@]}]}}}"
		staff    = "{audience: [{kind: Group, name: staff}], enforce: {action: allow, storage: {volumes: [{selector: {matchLabels: {pool: pool@}}}]}}}"
		twoGPUs  = "{enforce: {conditions: [{expression: claim.deviceCount > 2}], devices: {classes: [{exp: .*}]}}}"
	)
	s.Policy("p@", "solar@", notInDev+","+staff+","+twoGPUs)
	diff := func(objects ...any) []kit.Result {
		return bothWays(s, "diff", "--for", "alice", "-f", file(s, objects...))
	}

	expectRows(s, diff(s.PolicyManifest("p@", "solar@", twoGPUs+","+staff+","+notInDev)))
	expectRows(s, diff(s.PolicyManifest("p@", "solar@", strings.Replace(twoGPUs, "> 2", "> 200", 1))),
		"StorageClass dev@/fast@ widened", "DeviceClass dev@/gpu@ widened", "DeviceClass prod@/gpu@ widened", "PersistentVolume pv@ widened")
	expectRows(s, diff("{apiVersion: v1, kind: Namespace, metadata: {name: prod@, labels: {env: dev}}}"), "PersistentVolumeClaim prod@/data denied")
	edited := strings.Replace(s.Admin().Run("kubectl", "get", "namespace", s.Text("dev@"), "-o", "yaml"), "    env: dev\n", "", 1)
	expectRows(s, diff(edited), "StorageClass dev@/fast@ widened")

	expectRows(s, bothWays(s, "who-can", "storageclass", s.Text("fast@")), "Namespace prod@ allowed")
	limited := bothWays(s, "who-can", s.Text("volume/pv@"))
	expectRows(s, limited, "Namespace dev@ limited", "Namespace prod@ limited")
	kit.Contains(t, fmt.Sprint(limited), s.Text(`rule 1 of ClaimPolicy "p@" allows if the caller is Group staff`))
	kit.Contains(t, s.Admin().Expect(2, "kubectl", "claimcheck", "who-can", "deviceclass", "absent"), `there is no DeviceClass "absent"`)

	// A policy in the input takes the place of the stored one.
	claim := s.Claim("dev@/data", "storageClassName: fast@")
	expect(s, bothWays(s, "check", "--policy-only", "-f", file(s, claim)), map[string]string{"data": "StorageClassDeniedByRule"})
	expect(s, bothWays(s, "check", "--policy-only", "-f", file(s, claim, s.PolicyManifest("p@", "solar@", twoGPUs))), map[string]string{"data": "allowed"})
}

func TestMove(t *testing.T) {
	s := kit.NewScene(t, env)
	s.Tenant("solar@", "{}", "shop@")
	s.Tenant("wind@", "{}", "turbines@")
	s.Namespace("free@", "")
	s.Disks(kit.NoProvisioner, storagev1.VolumeBindingImmediate)
	volume, first := s.Volume("pv@", kit.Of("solar@"), ""), s.Claim("shop@/data", "storageClassName: disk@")
	s.Create(first)
	s.WaitForBound(first, "pv@")
	move := func(status int, to string, flags ...string) string {
		return s.Admin().Expect(status, "kubectl", append([]string{"claimcheck", "move", volume.Name, "--to", s.Text(to)}, flags...)...)
	}
	kit.Contains(t, move(2, "turbines@/data"), s.Text("is Bound to the claim shop@/data"))
	s.Release(first, volume)

	rival, waiting, large := s.Claim("turbines@/rival", "storageClassName: disk@"), s.Claim("turbines@/data", "storageClassName: disk@"), s.Claim("turbines@/large", "")
	large.Spec.Resources.Requests[corev1.ResourceStorage] = resource.MustParse("2Gi")
	s.Create(rival, waiting, large)
	for to, want := range map[string]string{"data": "NAMESPACE/CLAIM", "absent/data": "does not exist", "free@/data": "is in none", "turbines@/large": "does not fit"} {
		kit.Contains(t, move(2, to), want)
	}
	s.Volume("promised@", kit.Of("wind@"), "turbines@/large")
	kit.Contains(t, s.Admin().Expect(2, "kubectl", "claimcheck", "move", s.Text("promised@"), "--to", s.Text("shop@/x")), "which exists")
	kit.Contains(t, move(0, "turbines@/data", "--dry-run"), "1 planned", s.Text(`take it from Tenant "solar@"`), `"resourceVersion"`)
	if s.Reload(volume); volume.Status.Phase != corev1.VolumeReleased {
		t.Fatalf("a dry run changed the volume: %+v", volume)
	}
	kit.Contains(t, move(0, "turbines@/data"), "1 done")
	s.WaitForBound(waiting, "pv@")
	s.WaitForOwner(volume, "wind@")

	volume = s.Volume("spare@", kit.Of("solar@"), "shop@/never")
	kit.Contains(t, move(0, "turbines@/later"), "or any other that its Tenant may use")
	later := s.Claim("turbines@/later", "volumeName: spare@, storageClassName: other")
	s.Create(later)
	s.WaitForBound(later, "spare@")
}

// No labeller runs here, as before claimcheck is installed.
func TestAuditMendsWhatNeedsNoJudgement(t *testing.T) {
	bare := &testenv.Environment{}
	kit.StartControlPlane(t, bare)
	s := kit.NewScene(t, bare)
	s.Apply(artifacts.TenantCRD)
	s.Tenant("solar", "{}", "shop", "blog")
	reserved, elsewhere := s.Volume("reserved", "", "shop/data"), s.Volume("elsewhere", "", "blog/data")
	s.Volume("unknown", "", "gone/data")
	s.Volume("open", kit.Of("solar"), "")
	audit := func(status int, flags ...string) string {
		return s.Admin().Expect(status, "kubectl", append([]string{"claimcheck", "audit"}, flags...)...)
	}
	if all := audit(1); !strings.HasPrefix(all, "Faults: 1 OpenToBinding, 3 Unlabelled.\n") {
		t.Error(all)
	}
	kit.Contains(t, audit(0, "--fix", "--dry-run"), "The plan: 2 planned.")
	kit.Contains(t, audit(1, "--fix", "-n", "shop"), "The plan: 1 planned.", "2 volumes: 1 done, 1 fault.")
	s.WaitForOwner(reserved, "solar")
	if s.Reload(elsewhere); len(elsewhere.Labels) > 0 {
		t.Errorf("a volume of another namespace was labelled: %v", elsewhere.Labels)
	}
	kit.Contains(t, audit(2, "-n", "shopp"), `no namespace "shopp"`)
}

func TestTheBackupsPoliciesComeAfterItsVolumeClaims(t *testing.T) {
	s := kit.NewScene(t, env)
	s.Tenant("solar@", "{}", "shop@")
	b := kit.NewBackup(t)
	b.Add(s.Claim("shop@/data", "storageClassName: disk@"), s.DeviceClaim("shop@/gpu", "gpu"), parseAs(s, kinds.StatefulSet, statefulSet(1, "1Gi")),
		parseAs(s, kinds.ClaimPolicy, s.PolicyManifest("p@", "solar@", "{enforce: {storage: {classes: [{exp: .*}]}, devices: {classes: [{exp: .*}]}}}")))
	expect(s, bothWays(s, "restore", "--backup", b.Write("")), map[string]string{"data": "allowed", "gpu": "DeviceClassDeniedByRule", "data-db-0": "StorageClassDeniedByRule"})
}
