package backup

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyADownloadThatStallsIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		body, store := io.Pipe()
		go func() {
			for range 5 {
				time.Sleep(stallTimeout / 2)
				_, _ = store.Write([]byte("x"))
			}
		}()
		if read, err := io.ReadAll(watchful{body}); len(read) != 5 || !strings.Contains(fmt.Sprint(err), "has sent nothing") {
			t.Errorf("got %q, %v", read, err)
		}
	})
}
