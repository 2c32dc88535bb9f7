package testenv

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
)

// A port is bound seconds after it is chosen. These are below the range that the kernel hands out,
// so no other socket is given one meanwhile.
const (
	firstPort = 10_000
	portCount = 20_000
)

// Each process starts somewhere else, and goes through the ports in turn.
var (
	portOffset = rand.Int64N(portCount)
	portsTried atomic.Int64
)

// Ports are the two ports of a replica, or of what stands in front of several.
type Ports struct{ API, Webhook int }

// FreePorts returns ports that nothing listens on, and that it has not returned before.
func FreePorts() (Ports, error) {
	api, apiErr := freePort()
	webhook, webhookErr := freePort()
	return Ports{api, webhook}, errors.Join(apiErr, webhookErr)
}

func freePort() (_ int, err error) {
	const attempts = 100
	for range attempts {
		port := firstPort + int((portOffset+portsTried.Add(1))%portCount)
		var listener *net.TCPListener
		if listener, err = net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port}); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("finding a free port: %w", err)
}
