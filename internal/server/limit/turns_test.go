package limit

import (
	"net"
	"testing"
	"testing/synctest"
	"time"
)

// talkers accepts connections on which something has always arrived.
type talkers struct{ net.Listener }

func (talkers) Accept() (net.Conn, error) { return talker{}, nil }

type talker struct{ net.Conn }

func (talker) Read(into []byte) (int, error)  { return max(1, len(into)), nil }
func (talker) Write(data []byte) (int, error) { return len(data), nil }

func (talker) Close() error { return nil }

// crowded returns a listener with one turn, which its next connection will need.
func crowded() *turnListener {
	listener := &turnListener{Listener: talkers{}, turns: make(chan struct{}, 1)}
	listener.open.Store(fewConnections)
	return listener
}

func TestFewConnectionsTakeNoTurns(t *testing.T) {
	listener := crowded()
	gone, _ := listener.Accept()
	_, _ = gone.Close(), gone.Close()
	if _, _ = gone.Read(nil); listener.open.Load() != fewConnections || len(listener.turns) > 0 {
		t.Errorf("%d connections are open, and %d turns are taken", listener.open.Load(), len(listener.turns))
	}
}

func TestATurnEndsWithAReplyOrAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := crowded()
		waitOf := func(replies bool) time.Duration {
			started := time.Now()
			connection, _ := listener.Accept()
			_, _ = connection.Read(nil)
			if replies {
				_, _ = connection.Write(nil)
			}
			return time.Since(started)
		}
		if first, afterReply, afterSilence := waitOf(true), waitOf(false), waitOf(true); first != 0 || afterReply != 0 || afterSilence != longestTurn {
			t.Errorf("the connections waited %s, %s and %s", first, afterReply, afterSilence)
		}
	})
}

func TestALargeBodyQueuesOnlyForItsStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := crowded()
		uploader, _ := listener.Accept()
		other, _ := listener.Accept()
		_, _ = uploader.Read(make([]byte, queuedBytes))
		_, _ = other.Read(nil)
		started := time.Now()
		if _, _ = uploader.Read(nil); time.Since(started) != 0 {
			t.Error("the rest of the body has waited for a turn")
		}
	})
}
