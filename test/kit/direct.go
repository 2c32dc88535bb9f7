package kit

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/claimcheck/claimcheck/pkg/testenv"
)

// Direct returns a client that reaches replicas without kube-apiserver, as the administrator, and
// verifies their certificates.
func (s *Scene) Direct() (*http.Client, error) {
	var secret corev1.Secret
	if err := s.Client.Get(s.T.Context(), client.ObjectKey{Namespace: testenv.Namespace, Name: "claimcheck"}, &secret); err != nil {
		return nil, err
	}
	config := rest.CopyConfig(s.Config)
	config.CAData, config.ServerName = secret.Data["ca.crt"], "claimcheck."+testenv.Namespace+".svc"
	return rest.HTTPClientFor(config)
}

// Get returns a page of a replica's API port, or an error unless the status is 200.
func (s *Scene) Get(ports testenv.Ports, path string) (string, error) {
	direct, err := s.Direct()
	if err != nil {
		return "", err
	}
	defer direct.CloseIdleConnections()
	status, body, err := s.Send(direct, http.MethodGet, fmt.Sprintf("https://127.0.0.1:%d%s", ports.API, path), nil)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("%s: %d %s", path, status, body)
	}
	return body, err
}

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
	page, err := s.Get(ports, "/metrics")
	Must(s.T, err)
	return page
}

// Metric returns the value of the replica's first series that starts with the text, or 0.
func (s *Scene) Metric(ports testenv.Ports, series string) float64 {
	s.T.Helper()
	for line := range strings.Lines(s.Metrics(ports)) {
		if strings.HasPrefix(line, series) {
			fields := strings.Fields(line)
			value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
			Must(s.T, err)
			return value
		}
	}
	return 0
}

// WaitForReplica waits until the replica's readiness probe passes.
func (s *Scene) WaitForReplica(ports testenv.Ports) {
	s.T.Helper()
	Eventually(s.T, func() error {
		_, err := s.Get(ports, "/readyz")
		return err
	})
}
