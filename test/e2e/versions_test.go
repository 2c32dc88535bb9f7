package e2e

import (
	"testing"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/test/kit"
)

func TestThePluginSaysWhatIsNotServed(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", "{}", "shop@")
	for _, apiVersion := range kinds.ResourceClaimTemplate.APIVersions {
		template := s.Admin().With(s.Text("---\n{apiVersion: " + apiVersion + ", kind: ResourceClaimTemplate, metadata: {name: gpu, namespace: shop@}, spec: {spec: {}}}"))
		_, status := template.Try("kubectl", "create", "--dry-run=server", "-f", "-")
		want := map[bool]string{true: "allowed", false: "NotServed"}[status == 0]
		if got := kit.Reasons(template.Results("check", "-f", "-"))["gpu"]; got != want {
			t.Errorf("%s: got %s, want %s", apiVersion, got, want)
		}
	}
}
