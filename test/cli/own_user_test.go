package cli

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/claimcheck/claimcheck/test/kit"
)

func TestATenantsUserNeedsNoAdministrator(t *testing.T) {
	s := kit.NewScene(t, env)
	editor := shopWithQuota(s, "persistentvolumeclaims: 5")
	s.Tenant("wind@", "{}")
	s.Tenant("solar@", `storageClasses: {allowed: [disk@]}
rules:
- enforce: {action: allow, devices: {classes: [{exact: [mine@]}]}}
- enforce:
    action: allow
    conditions:
    - {name: probe, expression: "!has(volume.spec.claimRef) || volume.spec.claimRef.name.startsWith(object.metadata.name)"}
    - {name: read-only, expression: "object.spec.accessModes == ['ReadOnlyMany']"}
    storage: {volumes: [{selector: {matchLabels: {pool: pool@}}}]}`)
	s.StorageClass("secret@", "")
	s.DeviceClass("mine@", "")
	s.DeviceClass("secret@", "")
	shared := s.NewVolume("shared@", "pool=pool@", "")
	shared.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce, corev1.ReadOnlyMany}
	s.Create(shared)
	s.Volume("own@", kit.Of("solar@"), "")
	s.Volume("reserved@", kit.Of("solar@"), "shop@/later")
	s.Volume("secret-1@", kit.Of("wind@")+",pool=pool@", "")
	s.Volume("secret-2@", "", "")
	s.Volume("taken@", "pool=pool@", "elsewhere/payroll")
	inShop := s.Text("--namespace=shop@")

	expect(s, editor.Results("classes", inShop), map[string]string{"disk@": "allowed", "mine@": "allowed"})
	kit.Eventually(t, func() error {
		return kit.Find(editor.Run("kubectl", "claimcheck", "volumes", inShop), "2 free volumes")
	})
	listed := editor.Run("kubectl", "claimcheck", "volumes", inShop)
	kit.Contains(t, strings.Join(strings.Fields(listed), " "), s.Text(`own@ 1Gi, class "disk@", ReadWriteOnce`), s.Text(`shared@ 1Gi, class "disk@", ReadOnlyMany by rule 1`))
	kit.Lacks(t, listed, "secret")
	expect(s, bothWays(s, "volumes", inShop), map[string]string{"own@": "allowed", "shared@": "allowed"})
	kit.Contains(t, editor.Expect(2, "kubectl", "claimcheck", "volumes", "-n", s.Text("sample@")), "a permission is missing")

	kit.Contains(t, editor.Expect(1, "kubectl", "claimcheck", "classes", inShop, "--device-class", s.Text("secret@"), "--explain"), "rule 0 allow: skipped at match")
	// A right guess at the claimRef's name, a wrong one, and a volume outside the pool all look alike.
	trace := func(shell kit.Shell, name, volume string) string {
		output := shell.Expect(1, "kubectl", "claimcheck", "check", "--explain", "-f", file(s, s.Claim("shop@/"+name, "storageClassName: disk@, volumeName: "+volume)))
		_, traced, _ := strings.Cut(output, "└─")
		return traced
	}
	if right, wrong, other := trace(editor, "pay", "taken@"), trace(editor, "zzz", "taken@"), trace(editor, "pay", "secret-2@"); right != wrong || right != other || right == "" {
		t.Errorf("the traces differ:\n%s\n%s\n%s", right, wrong, other)
	}
	kit.Contains(t, trace(s.Admin(), "zzz", "taken@"), `condition "probe" is false`)
}
