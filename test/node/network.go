//go:build linux

package node

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/claimcheck/claimcheck/test/kit"
)

// inNetwork runs a function on a thread in the node's network. The sockets that it opens stay there.
func (n *Node) inNetwork(open func() error) error {
	done := make(chan error)
	go func() {
		// The thread is never unlocked, so it ends with this goroutine.
		runtime.LockOSThread()
		network, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", n.first.Pid))
		if err == nil {
			err = errors.Join(unix.Setns(int(network.Fd()), unix.CLONE_NEWNET), network.Close())
		}
		if err == nil {
			err = open()
		}
		done <- err
	}()
	return <-done
}

// Serve answers HTTP at an address of the node's network, for the length of the test.
func (n *Node) Serve(address string, handler http.Handler) {
	server := &httptest.Server{Config: &http.Server{Handler: handler}}
	kit.Must(n.T, n.inNetwork(func() (err error) {
		server.Listener, err = (&net.ListenConfig{}).Listen(n.T.Context(), "tcp", address)
		return err
	}))
	server.Start()
	n.T.Cleanup(server.Close)
}

// forward returns an address on this machine's loopback that leads to one of the node's network.
func (n *Node) forward(address string) string {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	kit.Must(n.T, err)
	n.T.Cleanup(func() { _ = listener.Close() })
	go kit.Forward(listener, func() (inner net.Conn, _ error) {
		err := n.inNetwork(func() (err error) {
			inner, err = net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(netip.MustParseAddrPort(address)))
			return err
		})
		return inner, err
	})
	return listener.Addr().String()
}
