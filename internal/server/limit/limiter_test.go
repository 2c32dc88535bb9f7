package limit

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func serve(t *testing.T, l *Limiter, tenant, contentType string, body io.Reader) (string, error) {
	request, recorder := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", body), httptest.NewRecorder()
	request.Header.Set("Content-Type", contentType)
	err := l.Serve(recorder, request, Share{Name: tenant}, func(writer http.ResponseWriter, body []byte) error {
		_, err := writer.Write(body)
		return err
	})
	return recorder.Body.String(), err
}

func TestBodies(t *testing.T) {
	const asJSON, asYAML = "application/json", "application/YAML; charset=utf-8"
	l := New(Limits{InFlight: 8, Bytes: 1 << 20, Values: 5000})
	for name, test := range map[string]struct {
		contentType, body string
		refused           bool
	}{
		"light":                    {asJSON, "{}", false},
		"heavy":                    {asJSON, `"` + strings.Repeat("x", 500_000) + `"`, false},
		"commas in a string":       {asJSON, `"` + strings.Repeat(",", 10_000) + `"`, false},
		"too many bytes":           {asJSON, strings.Repeat(" ", 1<<20+1), true},
		"too many values":          {asJSON, "[" + strings.Repeat("1,", 10_000) + "1]", true},
		"a few aliases":            {asYAML, "[&a x, *a, *a]", false},
		"aliases of a long string": {asYAML, "[&a " + strings.Repeat("x", 100_000) + strings.Repeat(", *a", 20) + "]", true},
		"aliases of a long list":   {asYAML, "[&a [" + strings.Repeat("x,", 1000) + "]" + strings.Repeat(", *a", 20) + "]", true},
		"lists on one line":        {asYAML, strings.Repeat("- ", 6000) + "x", true},
		"lines that end in CR":     {asYAML, strings.Repeat("a: b\r", 6000), true},
	} {
		// A body of unknown length must fare like one whose length is declared.
		for _, body := range []io.Reader{strings.NewReader(test.body), io.MultiReader(strings.NewReader(test.body))} {
			reply, err := serve(t, l, "solar", test.contentType, body)
			if apierrors.IsRequestEntityTooLargeError(err) != test.refused || !test.refused && reply != test.body {
				t.Errorf("%s: got %d bytes, %v", name, len(reply), err)
			}
		}
	}
}

func TestStalledUploadsHoldUpOnlyTheirOwnTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, heavy := New(Limits{InFlight: 128, Bytes: 3 << 20, Values: 5000}), strings.Repeat(" ", 2*lightBytes)
		rest, end := io.Pipe()
		defer end.Close()
		for _, tenant := range []string{"a", "a", "a", "b", "b", "c", "d"} {
			go func() { _, _ = serve(t, l, tenant, "", io.MultiReader(strings.NewReader(heavy), rest)) }()
		}
		synctest.Wait()
		for tenant, refused := range map[string]bool{"quiet": false, "a": true} {
			if _, err := serve(t, l, tenant, "", strings.NewReader(heavy)); apierrors.IsTooManyRequests(err) != refused {
				t.Errorf("Tenant %s: %v", tenant, err)
			}
		}
	})
}

// deadlineRecorder has the deadline that net/http would cancel the request at.
type deadlineRecorder struct {
	http.ResponseWriter
	deadline time.Time
}

func (d *deadlineRecorder) SetReadDeadline(deadline time.Time) error {
	d.deadline = deadline
	return nil
}

func TestASmallHeavyBodyMayTakeLongerToAnswerThanToSend(t *testing.T) {
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader("a: b"))
	request.Header.Set("Content-Type", "application/yaml")
	writer := &deadlineRecorder{ResponseWriter: httptest.NewRecorder()}
	err := New(Limits{InFlight: 8, Bytes: 1 << 20, Values: 5000}).Serve(writer, request, Share{}, func(http.ResponseWriter, []byte) error {
		if !writer.deadline.IsZero() {
			t.Error("the deadline for the body still runs")
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
