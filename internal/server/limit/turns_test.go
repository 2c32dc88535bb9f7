package limit

import (
	"net"
	"testing"
	"testing/synctest"
	"time"
)

// talkers accepts connections on which a byte has arrived.
type talkers struct{ net.Listener }

func (talkers) Accept() (net.Conn, error) { return talker{}, nil }

type talker struct{ net.Conn }

func (talker) Read([]byte) (int, error)       { return 1, nil }
func (talker) Write(data []byte) (int, error) { return len(data), nil }

func TestATurnEndsWithAReplyOrAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := turnListener{talkers{}, make(chan struct{}, 1)}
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
