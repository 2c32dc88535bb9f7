package testenv_test

import (
	"net"
	"testing"

	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

func TestAReplicaThatCannotStartSaysWhy(t *testing.T) {
	env := &testenv.Environment{}
	kit.StartControlPlane(t, env)
	kit.Must(t, env.Install(t.Context()))
	taken, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: env.Ports.Webhook})
	kit.Must(t, err)
	defer taken.Close()
	replica, err := env.StartReplica(t.Context(), env.Ports)
	kit.Must(t, err)
	if err = env.WaitReplica(t.Context(), replica, env.Ports); err == nil {
		t.Fatal("the replica is ready without its port")
	}
	kit.Contains(t, err.Error(), "the server has exited", "address already in use")
}
