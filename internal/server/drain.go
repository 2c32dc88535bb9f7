package server

import (
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	quietPeriod  = 100 * time.Millisecond
	drainTimeout = 15 * time.Second
)

// drain ends connections without losing a request, which kube-apiserver would not repeat.
// http.Server's own shutdown leaves connections that were never used open for five seconds, and
// drops the request that comes on one.
type drain struct {
	draining          atomic.Bool
	started, finished atomic.Int64
	connections       sync.Map
}

// run ends each connection with its next reply for the length of delay, while the Service drops
// this replica, and then closes the rest at a quiet moment.
func (d *drain) run(delay time.Duration) {
	d.draining.Store(true)
	time.Sleep(delay)
	for deadline := time.Now().Add(drainTimeout); time.Now().Before(deadline); {
		finished := d.finished.Load()
		time.Sleep(quietPeriod)
		if d.started.Load() == finished {
			break
		}
	}
	for connection := range d.connections.Range {
		connection.(net.Conn).Close()
	}
}

func (d *drain) handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		d.started.Add(1)
		defer d.finished.Add(1)
		if d.draining.Load() {
			writer.Header().Set("Connection", "close")
		}
		next.ServeHTTP(writer, request)
	})
}

func (d *drain) listener(inner net.Listener) net.Listener { return trackingListener{inner, d} }

type trackingListener struct {
	net.Listener
	drain *drain
}

func (l trackingListener) Accept() (net.Conn, error) {
	inner, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	connection := &trackedConnection{inner, l.drain}
	l.drain.connections.Store(connection, nil)
	return connection, nil
}

type trackedConnection struct {
	net.Conn
	drain *drain
}

func (c *trackedConnection) Close() error {
	c.drain.connections.Delete(c)
	return c.Conn.Close()
}
