package limit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/claimcheck/claimcheck/pkg/apis/bounds"
)

// IsYAML reports whether the library will read the request's body as YAML.
func IsYAML(request *http.Request) bool {
	return strings.Contains(strings.ToLower(request.Header.Get("Content-Type")), "yaml")
}

// measure returns the size of the body as it is written, without parsing it into memory.
func (l *Limiter) measure(body []byte, isYAML bool) (bounds.Size, error) {
	values := countValues(body)
	if isYAML {
		// YAML can also start an entry without a comma, a bracket or a new line.
		for _, indicator := range []string{"- ", "-\t", "? ", "?\t", "\r", "\u0085", "\u2028", "\u2029"} {
			values += bytes.Count(body, []byte(indicator))
		}
		values -= bytes.Count(body, []byte("\r\n"))
	}
	if values > l.Values && (isYAML || !isJSONWithin(body, l.Values)) {
		return bounds.Size{}, l.tooManyValues()
	}
	return bounds.Size{Bytes: len(body), Values: min(values, l.Values)}, nil
}

// checkAliases holds a YAML body to the limits with its aliases expanded.
func (l *Limiter) checkAliases(body []byte, written bounds.Size) error {
	added, err := bounds.AliasExpansion(body)
	switch {
	case err != nil:
		return apierrors.NewBadRequest("reading the body: " + err.Error())
	case written.Bytes+added.Bytes > l.Bytes:
		return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("the limit is %d bytes, with aliases expanded", l.Bytes))
	case written.Values+added.Values > l.Values:
		return l.tooManyValues()
	}
	return nil
}

func (l *Limiter) tooManyValues() error {
	return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("the limit is %d values", l.Values))
}

// countValues overestimates: in JSON, one of these bytes precedes every entry of a list or map.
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
