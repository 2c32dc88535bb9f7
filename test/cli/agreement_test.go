package cli

import (
	"bytes"
	"testing"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/test/kit"
	"github.com/claimcheck/claimcheck/test/random"
)

// The worlds come with the input, so that every kind of assumption crosses the wire.
func TestOnlineAndOfflineAgreeOnRandomWorlds(t *testing.T) {
	s := kit.NewScene(t, env)
	withEveryKind(s)
	for i, user := range random.Users {
		var input []any
		for seed := range uint64(5) {
			world := random.NewWorld(1000*uint64(i+1) + seed)
			for _, object := range world.Objects() {
				// The plugin reports a Tenant that could not be saved, and so cannot tell.
				if policy, ok := object.(*tenant.Tenant); ok {
					policy.Spec = bytes.ReplaceAll(policy.Spec, []byte("permit"), []byte("allow"))
				}
				if policy, ok := object.(*tenant.ClaimPolicy); ok {
					policy.Spec = bytes.ReplaceAll(policy.Spec, []byte("permit"), []byte("allow"))
				}
				input = append(input, object)
			}
			for _, namespace := range world.Namespaces {
				input = append(input, world.LimitRange(namespace.Name), world.Quotas(namespace.Name)[0])
			}
			for range 20 {
				input = append(input, world.VolumeClaim(), world.SizedClaim(), world.DeviceObject())
			}
		}
		args := []string{"check", "-f", file(s, input...), "--server-dry-run=false", "--for", user.Username}
		for _, group := range user.Groups {
			args = append(args, "--for-group", group)
		}
		reasons := map[string]bool{}
		for _, result := range bothWays(s, args...) {
			reasons[result.Reason] = true
		}
		if len(reasons) < 10 {
			t.Errorf("only these reasons were reached: %v", reasons)
		}
	}
}
