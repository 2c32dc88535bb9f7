package limit

import (
	"net"
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// longestTurn ends the turn of a connection that has come to wait for something, such as kube-apiserver.
	longestTurn = time.Millisecond
	// queuedBytes is how much of a request waits for turns. A large body would time out if all of it did.
	queuedBytes = 8 << 10
	// fewConnections may use all cores. Each has one request at a time, so their queue is short.
	fewConnections = 32
)

// TakingTurns returns a listener whose connections, if they are many, start work on at most half of the cores at once.
//
// Go has no priorities, and looks for new network traffic only once its queues are empty. A burst of
// TLS handshakes and reviews would thus keep admission waiting until the last of them is done.
func TakingTurns(inner net.Listener) net.Listener {
	return &turnListener{Listener: inner, turns: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))}
}

type turnListener struct {
	net.Listener
	turns chan struct{}
	open  atomic.Int64
}

func (l *turnListener) Accept() (net.Conn, error) {
	inner, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.open.Add(1)
	connection := &turnConnection{Conn: inner, listener: l}
	connection.expiry = time.AfterFunc(longestTurn, connection.endTurn)
	return connection, nil
}

// turnConnection has a turn from when it has read something until it reads or writes again.
type turnConnection struct {
	net.Conn
	listener        *turnListener
	hasTurn, closed atomic.Bool
	expiry          *time.Timer
	// unanswered counts the bytes that were read since the last write.
	unanswered atomic.Int64
}

func (c *turnConnection) Read(into []byte) (int, error) {
	c.endTurn()
	read, err := c.Conn.Read(into)
	before := c.unanswered.Add(int64(read)) - int64(read)
	if read > 0 && before < queuedBytes && c.listener.open.Load() > fewConnections {
		c.listener.turns <- struct{}{}
		c.hasTurn.Store(true)
		c.expiry.Reset(longestTurn)
	}
	return read, err
}

func (c *turnConnection) Write(data []byte) (int, error) {
	c.endTurn()
	c.unanswered.Store(0)
	return c.Conn.Write(data)
}

func (c *turnConnection) Close() error {
	if !c.closed.Swap(true) {
		c.listener.open.Add(-1)
	}
	return c.Conn.Close()
}

func (c *turnConnection) endTurn() {
	if c.hasTurn.Swap(false) {
		<-c.listener.turns
	}
}
