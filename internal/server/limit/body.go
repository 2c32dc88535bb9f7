package limit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// A body over either bound needs one of a few places, since decoding multiplies its size.
	lightValues = 3000
	lightBytes  = 64 << 10
	heavyPlaces = 2
	readTimeout = 10 * time.Second
	heavyWait   = time.Second
)

var buffers = sync.Pool{New: func() any { return &bytes.Buffer{} }}

// Bodies reads request bodies under a limit.
type Bodies struct {
	maxBytes  int64
	maxValues int
	heavy     chan struct{}
}

// NewBodies bounds values as well as bytes, since the three bytes "{}," can decode to 300.
func NewBodies(maxBytes int64, maxValues int) *Bodies {
	return &Bodies{maxBytes: maxBytes, maxValues: maxValues, heavy: make(chan struct{}, heavyPlaces)}
}

// With hands the request's body to use, which must not keep it. An error is an API status.
func (b *Bodies) With(writer http.ResponseWriter, request *http.Request, use func(body []byte)) error {
	if request.ContentLength > b.maxBytes {
		return b.tooLarge()
	}
	// A caller who sends slowly must not keep its place. Only a test's writer has no deadline.
	_ = http.NewResponseController(writer).SetReadDeadline(time.Now().Add(readTimeout))
	buffer := buffers.Get().(*bytes.Buffer)
	buffer.Reset()
	if err := readUpTo(buffer, request.Body, lightBytes); err != nil {
		return err
	}
	// Aliases can make any YAML heavy.
	isYAML := strings.Contains(strings.ToLower(request.Header.Get("Content-Type")), "yaml")
	if buffer.Len() <= lightBytes && countValues(buffer.Bytes()) <= lightValues && !isYAML {
		defer buffers.Put(buffer)
		use(buffer.Bytes())
		return nil
	}

	waiting, cancel := context.WithTimeout(request.Context(), heavyWait)
	defer cancel()
	select {
	case b.heavy <- struct{}{}:
		defer func() { <-b.heavy }()
	case <-waiting.Done():
		return errBusy
	}
	if err := readUpTo(buffer, request.Body, b.maxBytes); err != nil {
		return err
	}
	if int64(buffer.Len()) > b.maxBytes {
		return b.tooLarge()
	}
	if countValues(buffer.Bytes()) > b.maxValues && (isYAML || !isJSONWithin(buffer.Bytes(), b.maxValues)) {
		return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("the limit is %d values", b.maxValues))
	}
	use(buffer.Bytes())
	return nil
}

// readUpTo reads one byte past the limit, so that the caller can see that there is more.
func readUpTo(buffer *bytes.Buffer, body io.Reader, limit int64) error {
	if _, err := buffer.ReadFrom(io.LimitReader(body, limit+1-int64(buffer.Len()))); err != nil {
		return apierrors.NewBadRequest("reading the body: " + err.Error())
	}
	return nil
}

func (b *Bodies) tooLarge() error {
	return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("the limit is %d bytes", b.maxBytes))
}

// countValues overestimates: in JSON and YAML, one of these bytes precedes every entry of a list or map.
func countValues(body []byte) int {
	count := 0
	for _, separator := range []byte(",[{\n") {
		count += bytes.Count(body, []byte{separator})
	}
	return count
}

// isJSONWithin counts exactly, so that commas in an annotation cannot make an object unchangeable.
func isJSONWithin(body []byte, maxTokens int) bool {
	decoder := jsontext.NewDecoder(bytes.NewReader(body), jsontext.AllowDuplicateNames(true))
	for range maxTokens {
		if _, err := decoder.ReadToken(); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
	return false
}
