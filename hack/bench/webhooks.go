package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	certutil "k8s.io/client-go/util/cert"
)

const allowed = `"allowed":true`

// endpoint is a webhook, and a client that trusts it.
type endpoint struct {
	client *http.Client
	url    string
}

func newEndpoint(url, serverName string, bundle []byte) endpoint {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	return endpoint{&http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients, TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: serverName}}}, url}
}

// findWebhook returns the cluster's first validating webhook for the resource, whoever's it is.
func (b *bench) findWebhook(ctx context.Context, resource string) (_ endpoint, found bool, _ error) {
	var list admissionregistrationv1.ValidatingWebhookConfigurationList
	if err := b.Client.List(ctx, &list); err != nil {
		return endpoint{}, false, err
	}
	for _, configuration := range list.Items {
		for _, webhook := range configuration.Webhooks {
			if !slices.ContainsFunc(webhook.Rules, func(r admissionregistrationv1.RuleWithOperations) bool { return slices.Contains(r.Resources, resource) }) {
				continue
			}
			config := webhook.ClientConfig
			if service := config.Service; service != nil {
				return newEndpoint(fmt.Sprintf("https://127.0.0.1:%d%s", *service.Port, *service.Path), service.Name+"."+service.Namespace+".svc", config.CABundle), true, nil
			}
			return newEndpoint(*config.URL, "", config.CABundle), true, requireLoopback(*config.URL)
		}
	}
	return endpoint{}, false, nil
}

// serveFloor reads each body and answers "allowed", until standard input ends.
func serveFloor(dir string) error {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","response":{"uid":"1",`+allowed+`}}`)
	}))
	cert, err := certutil.EncodeCertificates(server.Certificate())
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "cert"), cert, 0o600), os.WriteFile(filepath.Join(dir, "url"), []byte(server.URL), 0o600)); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, os.Stdin)
	return errors.Join(err, os.RemoveAll(dir))
}

// startFloor runs the floor in a process of its own, as the subject is. It ends with this one.
func startFloor(ctx context.Context) (endpoint, error) {
	dir, dirErr := os.MkdirTemp("", "bench-floor-")
	self, selfErr := os.Executable()
	floor := exec.CommandContext(ctx, self, "-serve-floor", dir)
	_, pipeErr := floor.StdinPipe()
	if err := errors.Join(dirErr, selfErr, pipeErr); err != nil {
		return endpoint{}, err
	}
	if err := floor.Start(); err != nil {
		return endpoint{}, err
	}
	go floor.Wait() //nolint:errcheck // Waiting keeps the pipe open.
	var url []byte
	waitErr := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		url, _ = os.ReadFile(filepath.Join(dir, "url"))
		return len(url) > 0, nil
	})
	cert, err := os.ReadFile(filepath.Join(dir, "cert"))
	return newEndpoint(string(url), "", cert), errors.Join(waitErr, err)
}
