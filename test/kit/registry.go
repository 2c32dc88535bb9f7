package kit

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
)

// NewRegistry returns a container registry that keeps its images in memory.
func NewRegistry() http.Handler { return registry.New(registry.Logger(log.New(io.Discard, "", 0))) }

// Registry serves one on loopback for the length of the test, and returns its address.
func Registry(t testing.TB) string {
	server := httptest.NewServer(NewRegistry())
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}
