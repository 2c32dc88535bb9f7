package kit

import (
	"io"
	"net/http"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/pkg/testenv"
)

// Send makes a request with a JSON body, and returns the status and body of the reply.
func (s *Scene) Send(via *http.Client, method, url string, body io.Reader) (int, string, error) {
	request, err := http.NewRequestWithContext(s.T.Context(), method, url, body)
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := via.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	return response.StatusCode, string(reply), err
}

// Metrics returns a replica's metrics.
func (s *Scene) Metrics(ports testenv.Ports) string {
	s.T.Helper()
	page, err := s.Page(s.T.Context(), ports, "/metrics")
	Must(s.T, err)
	return page
}

// Value returns the value of one of a replica's series.
func (s *Scene) Value(ports testenv.Ports, series string) float64 {
	s.T.Helper()
	value, err := s.Metric(s.T.Context(), ports, series)
	Must(s.T, err)
	return value
}

// WebhookPath returns the path, with its secret, at which kube-apiserver calls a validating webhook now.
func (s *Scene) WebhookPath(name string) string {
	configuration := &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "claimcheck"}}
	s.Reload(configuration)
	for _, webhook := range configuration.Webhooks {
		if path := webhook.ClientConfig.Service.Path; webhook.Name == name+".claimcheck.dev" && path != nil {
			return *path
		}
	}
	return ""
}
