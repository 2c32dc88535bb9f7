package limit

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// A body over either bound, or in YAML, is heavy: decoding multiplies its size.
	lightValues = 3000
	lightBytes  = 64 << 10

	// receivingBudget is the bytes that all Tenants' heavy bodies share while they arrive.
	receivingBudget = 32 << 20
	// largestWork is the most bytes that are set aside for using one body.
	largestWork = 64 << 20

	// transferTimeout keeps a caller who sends or reads slowly from keeping its place.
	transferTimeout = 10 * time.Second
	heavyWait       = 5 * time.Second
)

var buffers = sync.Pool{New: func() any { return &bytes.Buffer{} }}

// Limits are those of one listener.
type Limits struct {
	InFlight int
	// Values bounds a body as well as Bytes, since the three bytes "{}," can decode to 300.
	Bytes, Values int
	// Lasting says that an answer can take seconds. There is then memory for two of the largest
	// bodies, so that no one Tenant keeps all others waiting.
	Lasting bool
}

// Limiter reads request bodies within its limits.
type Limiter struct {
	Limits
	gate               *gate
	receiving, working *semaphore.Weighted
}

// New returns a Limiter that nothing has entered.
func New(limits Limits) *Limiter {
	workingBudget := int64(largestWork)
	if limits.Lasting {
		workingBudget *= 2
	}
	return &Limiter{limits, newGate(limits.InFlight), semaphore.NewWeighted(receivingBudget), semaphore.NewWeighted(workingBudget)}
}

// Handler answers a request whose body has been read. It must not keep the body.
type Handler func(writer http.ResponseWriter, body []byte) error

// Share says whose share a request takes, by Name or FromBody.
type Share struct {
	Name string
	// FromBody gets the start of the body. It is only for a caller who can be trusted to send it.
	FromBody func(head []byte) string
	// TakesTurn is for a request that can cause much work even if it is light. It waits for its Tenant's turn.
	TakesTurn bool
}

// Serve hands the request's body to handle. An error is an API status.
func (l *Limiter) Serve(writer http.ResponseWriter, request *http.Request, share Share, handle Handler) error {
	if request.ContentLength > int64(l.Bytes) {
		return l.tooManyBytes()
	}
	buffer := buffers.Get().(*bytes.Buffer)
	buffer.Reset()
	if share.FromBody != nil {
		if err := readUpTo(buffer, writer, request, lightBytes); err != nil {
			return err
		}
		share.Name = share.FromBody(buffer.Bytes())
	}
	own, err := l.gate.enter(share.Name)
	if err != nil {
		return err
	}
	defer l.gate.leave(share.Name)
	if share.FromBody == nil {
		if err := readUpTo(buffer, writer, request, lightBytes); err != nil {
			return err
		}
	}
	isHeavy := buffer.Len() > lightBytes || countValues(buffer.Bytes()) > lightValues || IsYAML(request)
	if isHeavy || share.TakesTurn {
		// Each Tenant thus has one place in the queues that all share.
		select {
		case own.heavyTurn <- struct{}{}:
			defer func() { <-own.heavyTurn }()
		case <-time.After(heavyWait):
			return errBusy
		case <-request.Context().Done():
			return errBusy
		}
	}
	if isHeavy {
		return l.serveHeavy(writer, request, buffer, handle)
	}
	defer buffers.Put(buffer)
	return handle(writer, buffer.Bytes())
}

// serveHeavy holds no memory to work in while the caller is being waited for.
func (l *Limiter) serveHeavy(writer http.ResponseWriter, request *http.Request, buffer *bytes.Buffer, handle Handler) error {
	waiting, cancel := context.WithTimeout(request.Context(), heavyWait)
	defer cancel()
	expected := request.ContentLength
	if expected < 0 {
		expected = int64(l.Bytes)
	}
	if l.receiving.Acquire(waiting, expected) != nil {
		return errBusy
	}
	defer l.receiving.Release(expected)
	buffer.Grow(max(0, int(expected)+bytes.MinRead-buffer.Len()))
	if err := readUpTo(buffer, writer, request, l.Bytes); err != nil {
		return err
	}
	if buffer.Len() > l.Bytes {
		return l.tooManyBytes()
	}
	// A deadline that outlasts the body would cancel the request while it is being answered.
	_ = http.NewResponseController(writer).SetReadDeadline(time.Time{}) // Only a test's writer has none.

	reply := httptest.NewRecorder()
	if err := l.work(request, buffer.Bytes(), func() error { return handle(reply, buffer.Bytes()) }); err != nil {
		return err
	}
	_ = http.NewResponseController(writer).SetWriteDeadline(time.Now().Add(transferTimeout)) // Only a test's writer has none.
	maps.Copy(writer.Header(), reply.Header())
	writer.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(writer) // If the caller has gone, nobody is left to tell.
	return nil
}

// work runs do once there is memory for all that the body expands to.
func (l *Limiter) work(request *http.Request, body []byte, do func() error) error {
	// A decoded body is copied several times on its way to the answer.
	const perByte, perValue = 12, 1000
	written, err := l.measure(body, IsYAML(request))
	if err != nil {
		return err
	}
	cost := int64(min(written.Bytes*perByte+written.Values*perValue, largestWork))
	if mayExpand := IsYAML(request) && bytes.ContainsRune(body, '*'); mayExpand {
		cost = largestWork
	}
	waiting, cancel := context.WithTimeout(request.Context(), heavyWait)
	defer cancel()
	if l.working.Acquire(waiting, cost) != nil {
		return errBusy
	}
	defer l.working.Release(cost)
	if IsYAML(request) {
		if err := l.checkAliases(body, written); err != nil {
			return err
		}
	}
	return do()
}

// readUpTo reads one byte past the limit, so that the caller can see that there is more.
func readUpTo(buffer *bytes.Buffer, writer http.ResponseWriter, request *http.Request, limit int) error {
	_ = http.NewResponseController(writer).SetReadDeadline(time.Now().Add(transferTimeout)) // Only a test's writer has none.
	if _, err := buffer.ReadFrom(io.LimitReader(request.Body, int64(limit+1-buffer.Len()))); err != nil {
		return apierrors.NewBadRequest("reading the body: " + err.Error())
	}
	return nil
}

func (l *Limiter) tooManyBytes() error {
	return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("the limit is %d bytes", l.Bytes))
}
