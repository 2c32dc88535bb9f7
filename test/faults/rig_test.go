// Package faults breaks things around two real replicas behind one address, under steady load.
package faults

import (
	"fmt"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/claimcheck/claimcheck/artifacts"
	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

type replica struct {
	*testenv.Process
	ports testenv.Ports
}

// rig plays the Service: it spreads new connections over the replicas that are endpoints.
type rig struct {
	*kit.Scene
	args []string

	lock      sync.Mutex
	endpoints []*replica
	next      int
}

// newBareRig has claimcheck installed, and neither replicas nor the Tenant CRD.
func newBareRig(t *testing.T, env *testenv.Environment, args ...string) *rig {
	kit.StartControlPlane(t, env)
	kit.Must(t, env.Install(t.Context()))
	r := &rig{Scene: kit.NewScene(t, env), args: append([]string{"--shutdown-delay=2s"}, args...)}
	r.forward(env.Ports.API, func(p testenv.Ports) int { return p.API })
	r.forward(env.Ports.Webhook, func(p testenv.Ports) int { return p.Webhook })
	return r
}

func newRig(t *testing.T, env *testenv.Environment, args ...string) *rig {
	r := newBareRig(t, env, args...)
	r.start()
	return r
}

// start brings up two replicas, and what the load needs.
func (r *rig) start() {
	r.Apply(artifacts.TenantCRD)
	r.add()
	r.add()
	r.ready()
	r.PrepareLoad()
	r.Namespace("free@", "")
}

func (r *rig) ready() { kit.Must(r.T, r.WaitReady(r.T.Context())) }

func (r *rig) add() *replica {
	ports, err := testenv.FreePorts()
	kit.Must(r.T, err)
	process, err := r.StartReplica(r.T.Context(), ports, r.args...)
	kit.Must(r.T, err)
	kit.Must(r.T, r.WaitReplica(r.T.Context(), process, ports))
	added := &replica{process, ports}
	r.lock.Lock()
	defer r.lock.Unlock()
	r.endpoints = append(r.endpoints, added)
	return added
}

func (r *rig) replicas() []*replica {
	r.lock.Lock()
	defer r.lock.Unlock()
	return slices.Clone(r.endpoints)
}

func (r *rig) drop(gone *replica) {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.endpoints = slices.DeleteFunc(r.endpoints, func(e *replica) bool { return e == gone })
}

// terminate drops the endpoint a moment after SIGTERM, as Kubernetes does.
func (r *rig) terminate(old *replica) {
	time.AfterFunc(500*time.Millisecond, func() { r.drop(old) })
	kit.Must(r.T, old.Terminate())
}

func (r *rig) kill(victim *replica) {
	r.drop(victim)
	victim.Kill()
}

func (r *rig) forward(port int, portOf func(testenv.Ports) int) {
	listener, err := net.ListenTCP("tcp", loopback(port))
	kit.Must(r.T, err)
	r.T.Cleanup(func() { listener.Close() })
	go kit.Forward(listener, func() (net.Conn, error) { return r.dial(portOf) })
}

func (r *rig) dial(portOf func(testenv.Ports) int) (net.Conn, error) {
	r.lock.Lock()
	defer r.lock.Unlock()
	if len(r.endpoints) == 0 {
		return nil, fmt.Errorf("no endpoints")
	}
	r.next++
	return net.DialTCP("tcp", nil, loopback(portOf(r.endpoints[r.next%len(r.endpoints)].ports)))
}

func loopback(port int) *net.TCPAddr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port} }
