package test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/claimcheck/claimcheck/test/kit"
)

const (
	solar = `storageClasses: {matchLabels: {open: "yes"}}
rules: [{enforce: {action: allow, devices: {classes: [{selector: {matchLabels: {for: solar}}}]}}}]`
	admission, plugin = "denied the request", "claimcheck would deny"
)

// backUp fills the bucket from a cluster that is then gone.
func backUp(t *testing.T, b bucket) {
	s := newSite(t, b)
	s.Tenant("solar", solar, "shop")
	s.StorageClass("standard", "open=yes")
	s.StorageClass("premium", "open=yes")
	s.DeviceClass("gpu", "for=solar")
	for name, volume := range map[string]struct {
		class  string
		policy corev1.PersistentVolumeReclaimPolicy
	}{
		"orders": {"standard", "Retain"}, "archive": {"premium", "Retain"}, "cache": {"standard", "Delete"}, "snapped": {"standard", "Delete"},
	} {
		stored := s.NewVolume(name, "", "shop/"+name)
		stored.Spec.StorageClassName, stored.Spec.PersistentVolumeReclaimPolicy = volume.class, volume.policy
		claim := s.Claim("shop/"+name, "storageClassName: "+volume.class)
		claim.Labels = map[string]string{"name": name}
		s.Create(stored, claim)
		s.WaitForBound(claim, name)
		s.WaitForOwner(stored, "solar")
	}
	s.Create(s.Claim("shop/scratch", "storageClassName: standard"), s.DeviceClaim("shop/inference", "gpu"), kit.TemplateOf(s.DeviceClaim("shop/trainer", "gpu")))
	s.Admin().Run("velero", "backup", "create", "nightly", "--include-namespaces", "shop", "--include-cluster-resources=true",
		"--exclude-resources", "clusterroles,clusterrolebindings,customresourcedefinitions,flowschemas,prioritylevelconfigurations,ipaddresses,servicecidrs,priorityclasses")
	s.await("backup/nightly", "Completed")
}

// compare holds the preflight, from the bucket's folder and through the cluster, to what the
// restore then does. want has the reason of each claim that is refused, and by says who refuses.
func (s *site) compare(name, by string, want map[string]string, flags ...string) {
	t := s.T
	t.Helper()
	results := s.Admin().Results(append([]string{"restore", "--from-backup", "nightly"}, flags...)...)
	fromFolder := s.Admin().Results(append([]string{"restore", "--backup", filepath.Join(s.bucket.root, "backups/nightly")}, flags...)...)
	if len(results) != 7 || fmt.Sprint(kit.Reasons(results)) != fmt.Sprint(kit.Reasons(fromFolder)) {
		t.Errorf("%s: downloaded: %v\nfrom the folder: %v", name, kit.Reasons(results), kit.Reasons(fromFolder))
	}
	phase, description := s.restore(name, flags...)
	description = strings.Join(strings.Fields(description), " ")
	predicted := map[string]string{}
	for _, result := range results {
		if _, status := s.Admin().Try("kubectl", "get", result.Kind, "-n", result.Namespace, result.Name); (status == 0) != result.Allowed {
			t.Errorf("%s: %s was predicted as %+v; the restore says: %s", name, result.Name, result, description)
		}
		if !result.Allowed {
			predicted[result.Name] = result.Reason
			// Velero draws the name of a cloned volume.
			_, message, _ := strings.Cut(result.Message, `" `)
			if result.Reason == "QuotaExceeded" {
				message, _, _ = strings.Cut(result.Message, ", counting")
			}
			kit.Contains(t, description, message)
		}
	}
	if !maps.Equal(predicted, want) || strings.Count(description, by) != len(want) || (phase == "Completed") != (len(want) == 0) {
		t.Errorf("%s: predicted %v, want %v; the restore is %s: %s", name, predicted, want, phase, description)
	}
}

func every(reason string, names ...string) map[string]string {
	reasons := map[string]string{}
	for _, name := range names {
		reasons[name] = reason
	}
	return reasons
}

func TestRestores(t *testing.T) {
	b := newBucket(t)
	t.Run("back up", func(t *testing.T) { backUp(t, b) })
	onlyShop := "--include-namespaces=shop"
	into := func(namespace string) []string {
		return []string{onlyShop, "--namespace-mappings", "shop:" + namespace}
	}

	t.Run("a whole cluster comes back in two restores", func(t *testing.T) {
		s := newSite(t, b)
		s.findBackup(false)
		kit.Contains(t, s.Admin().Expect(1, "kubectl", "claimcheck", "restore", "--from-backup", "nightly"), "7 denied", "TenantUnresolved", "Tenants in the backup do not count")
		if phase, description := s.restore("tenants", "--include-resources", "tenants.capsule.clastix.io,storageclasses,deviceclasses"); phase != "Completed" {
			t.Fatal(description)
		}
		s.compare("everything", admission, map[string]string{})
		s.WaitForBound(s.Claim("shop/orders", ""), "orders")
		s.compare("again", admission, map[string]string{}, onlyShop)
	})

	for _, by := range []string{admission, plugin} {
		t.Run(by, func(t *testing.T) {
			s := newSite(t, b)
			s.findBackup(by == plugin)
			s.Tenant("solar", solar)
			s.Tenant("wind", "deviceClasses: {allowed: [other]}", "turbines")
			s.StorageClass("standard", "open=yes")
			s.DeviceClass("gpu", "for=solar")

			// The restore makes the namespace and the volumes.
			s.compare("plain", by, every("StorageClassForbidden", "archive"), onlyShop)

			// Now the volumes exist, and the snapshot gets a clone with its old label.
			crossed := every("CrossTenantVolume", "orders", "archive", "snapped")
			maps.Copy(crossed, every("DeviceClassForbidden", "inference", "trainer"))
			s.compare("crossed", by, crossed, into("turbines")...)

			s.Apply(`{apiVersion: v1, kind: ConfigMap, data: {premium: standard},
  metadata: {name: classes, namespace: velero, labels: {velero.io/plugin-config: "", velero.io/change-storage-class: RestoreItemAction}}}`)
			s.compare("mapped", by, map[string]string{}, into("copy")...)

			// Without volumes, even the claim of a Delete volume keeps its name.
			s.compare("bare", by, every("VolumeNotFound", "cache"), append(into("bare"), "--include-cluster-resources=false")...)
			s.checkQuota(by, into)
			if by == plugin {
				s.checkAdviceOnly(into)
			} else {
				s.checkFilters(into)
			}
		})
	}
}

// checkQuota leaves room for three of the five claims.
func (s *site) checkQuota(by string, into func(string) []string) {
	s.Namespace("small", kit.Of("solar"))
	s.Apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: small}, spec: {hard: {persistentvolumeclaims: 3}}}")
	s.Admin().Run("kubectl", "wait", "-n", "small", "quota/q", "--for=jsonpath={.status.used.persistentvolumeclaims}=0")
	refusal := "exceeded quota: q"
	if by == plugin {
		refusal = plugin
	}
	s.compare("quota", refusal, every("QuotaExceeded", "scratch", "snapped"), into("small")...)
}

// checkFilters holds the preflight to the claims that Velero restores with each filter.
func (s *site) checkFilters(into func(string) []string) {
	for name, flags := range map[string][]string{
		"kinds": {"--include-resources", "pvc"}, "unkinds": {"--exclude-resources", "persistentvolumeclaims,resourceclaims.resource.k8s.io"},
		"labels": {"--selector", "name in (cache,orders)"}, "either": {"--or-selector", "name=cache or name=archive"}, "empty": {"--restore-volumes=false"},
	} {
		s.Namespace(name, "")
		flags = append(into(name), flags...)
		var predicted []string
		for _, result := range s.Admin().Results(append([]string{"restore", "--from-backup", "nightly"}, flags...)...) {
			predicted = append(predicted, result.Name)
		}
		s.restore(name, flags...)
		restored := strings.Fields(s.Admin().Run("kubectl", "get", "pvc,resourceclaims,resourceclaimtemplates", "-n", name, "-o", "jsonpath={.items[*].metadata.name}"))
		if len(restored) == 0 || !slices.Equal(predicted, restored) {
			s.T.Errorf("%v: predicted %v, restored %v", flags, predicted, restored)
		}
	}
}

func (s *site) checkAdviceOnly(into func(string) []string) {
	s.Admin().Run("kubectl", "apply", "-f", "../warn-only.yaml")
	_, description := s.restore("warned", into("turbines")...)
	kit.Contains(s.T, description, admission)
	kit.Lacks(s.T, description, plugin)
	kit.Contains(s.T, s.Admin().Run("velero", "restore", "logs", "warned"), plugin)

	s.Namespace("outside", "")
	s.Server.Kill()
	if phase, description := s.restore("unadvised", into("outside")...); phase != "Completed" {
		s.T.Error(description)
	}
	kit.Contains(s.T, s.Admin().Run("velero", "restore", "logs", "unadvised"), "goes on unchecked")
}
