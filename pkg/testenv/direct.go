package testenv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Direct returns a client that reaches replicas without kube-apiserver, as the administrator, and
// verifies their certificates.
func (e *Environment) Direct(ctx context.Context) (*http.Client, error) {
	var secret corev1.Secret
	if err := e.Client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: "claimcheck"}, &secret); err != nil {
		return nil, err
	}
	config := rest.CopyConfig(e.Config)
	config.CAData, config.ServerName = secret.Data["ca.crt"], "claimcheck."+Namespace+".svc"
	return rest.HTTPClientFor(config)
}

// Page returns a page of a replica's API port, or an error unless its status is 200.
func (e *Environment) Page(ctx context.Context, ports Ports, path string) (string, error) {
	direct, directErr := e.Direct(ctx)
	request, requestErr := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("https://127.0.0.1:%d%s", ports.API, path), nil)
	if err := errors.Join(directErr, requestErr); err != nil {
		return "", err
	}
	response, err := direct.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", path, response.Status, page)
	}
	return string(page), err
}

// Metric returns the value of a replica's first series that starts with the text, or 0.
func (e *Environment) Metric(ctx context.Context, ports Ports, series string) (float64, error) {
	page, err := e.Page(ctx, ports, "/metrics")
	for line := range strings.Lines(page) {
		if err == nil && strings.HasPrefix(line, series) {
			fields := strings.Fields(line)
			return strconv.ParseFloat(fields[len(fields)-1], 64)
		}
	}
	return 0, err
}
