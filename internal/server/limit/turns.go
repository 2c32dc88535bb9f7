package limit

import (
	"net"
	"runtime"
	"sync/atomic"
	"time"
)

// longestTurn ends the turn of a connection that has come to wait for something, such as kube-apiserver.
const longestTurn = time.Millisecond

// TakingTurns returns a listener whose connections start work on at most half of the cores at once.
//
// Go has no priorities, and looks for new network traffic only once its queues are empty. A burst of
// TLS handshakes and reviews would thus keep admission waiting until the last of them is done.
func TakingTurns(inner net.Listener) net.Listener {
	return turnListener{inner, make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))}
}

type turnListener struct {
	net.Listener
	turns chan struct{}
}

func (l turnListener) Accept() (net.Conn, error) {
	inner, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	connection := &turnConnection{Conn: inner, turns: l.turns}
	connection.expiry = time.AfterFunc(longestTurn, connection.endTurn)
	return connection, nil
}

// turnConnection has a turn from when it has read something until it reads or writes again.
type turnConnection struct {
	net.Conn
	turns   chan struct{}
	hasTurn atomic.Bool
	expiry  *time.Timer
}

func (c *turnConnection) Read(into []byte) (int, error) {
	c.endTurn()
	read, err := c.Conn.Read(into)
	if read > 0 {
		c.turns <- struct{}{}
		c.hasTurn.Store(true)
		c.expiry.Reset(longestTurn)
	}
	return read, err
}

func (c *turnConnection) Write(data []byte) (int, error) {
	c.endTurn()
	return c.Conn.Write(data)
}

func (c *turnConnection) endTurn() {
	if c.hasTurn.Swap(false) {
		<-c.turns
	}
}
