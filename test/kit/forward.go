package kit

import (
	"io"
	"net"
)

// Forward joins each of the listener's connections to one that dial makes, until the listener is closed.
func Forward(listener net.Listener, dial func() (net.Conn, error)) {
	for {
		outer, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer outer.Close()
			inner, err := dial()
			if err != nil {
				return
			}
			// Either side may end a connection.
			go func() {
				defer inner.Close()
				_, _ = io.Copy(inner, outer)
			}()
			_, _ = io.Copy(outer, inner)
		}()
	}
}
