package backup

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/claimcheck/claimcheck/internal/forecast/makers"
)

const (
	signingTimeout = 30 * time.Second
	stallTimeout   = time.Minute
	// retryGrace is how long Velero gets to mend a DownloadRequest that it has worked on in vain.
	retryGrace = 2 * time.Second
)

var velero = schema.GroupVersion{Group: "velero.io", Version: "v1"}

// Remote is a backup in a cluster's storage location. The Velero server signs a URL for each file.
type Remote struct {
	Client          dynamic.Interface
	Namespace, Name string
	// CACert is trusted for the download, beside the system's and the storage location's own.
	CACert                []byte
	InsecureSkipTLSVerify bool
}

// Read downloads the backup.
func (r Remote) Read(ctx context.Context, table *makers.Table) (*Backup, error) {
	open, phase, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	b, err := read(r.Name, open, table)
	if err != nil {
		return nil, fmt.Errorf("backup %q: %w", r.Name, err)
	}
	b.Phase = phase
	return b, nil
}

// Volumes downloads only the files beside the archive.
func (r Remote) Volumes(ctx context.Context) (*Volumes, error) {
	open, _, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	return readVolumes(open)
}

func (r Remote) connect(ctx context.Context) (_ opener, phase string, _ error) {
	var stored record
	if err := r.get(ctx, velero.WithResource("backups"), r.Name, &stored); apierrors.IsNotFound(err) {
		return nil, "", fmt.Errorf("there is no backup %q in namespace %q; check that Velero is installed there, or name its namespace with --velero-namespace", r.Name, r.Namespace)
	} else if err != nil {
		return nil, "", fmt.Errorf("reading the backup in Velero's namespace %q: %w", r.Namespace, err)
	}
	client, err := r.httpClient(ctx, stored.Spec.StorageLocation)
	return func(f file) (io.ReadCloser, error) { return r.download(ctx, client, f) }, stored.Status.Phase, err
}

func (r Remote) get(ctx context.Context, resource schema.GroupVersionResource, name string, into any) error {
	object, err := r.Client.Resource(resource).Namespace(r.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	encoded, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, into)
}

func (r Remote) locationCA(ctx context.Context, locationName string) ([]byte, error) {
	var location struct {
		Spec struct {
			ObjectStorage struct {
				CACert    []byte
				CACertRef *corev1.SecretKeySelector
			}
		}
	}
	if err := r.get(ctx, velero.WithResource("backupstoragelocations"), locationName, &location); err != nil {
		return nil, fmt.Errorf("reading the backup's storage location: %w", err)
	}
	storage := &location.Spec.ObjectStorage
	if ref := storage.CACertRef; ref != nil {
		var secret corev1.Secret
		if err := r.get(ctx, corev1.SchemeGroupVersion.WithResource("secrets"), ref.Name, &secret); err != nil {
			return nil, fmt.Errorf("reading the storage location's CA: %w", err)
		}
		return secret.Data[ref.Key], nil
	}
	return storage.CACert, nil
}

func (r Remote) httpClient(ctx context.Context, locationName string) (*http.Client, error) {
	// Most stores need no CA of their own, so a user who may not read it can still try.
	locationCA, err := r.locationCA(ctx, locationName)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	roots.AppendCertsFromPEM(locationCA)
	if len(r.CACert) > 0 && !roots.AppendCertsFromPEM(r.CACert) {
		return nil, errors.New("--cacert holds no certificate in PEM")
	}
	return &http.Client{Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots, InsecureSkipVerify: r.InsecureSkipTLSVerify},
		TLSHandshakeTimeout: signingTimeout, ResponseHeaderTimeout: signingTimeout, DisableCompression: true, DisableKeepAlives: true,
	}}, nil
}

func (r Remote) download(ctx context.Context, client *http.Client, f file) (io.ReadCloser, error) {
	if f.downloadKind == "" {
		return nil, fs.ErrNotExist
	}
	signed, err := r.sign(ctx, f)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, signed, nil)
	if err != nil {
		return nil, errors.New("the Velero server signed an invalid URL")
	}
	response, err := client.Do(request)
	// The URL is a credential, so errors leave it out.
	if failure, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, fmt.Errorf("downloading from %s: %w; name its CA with --cacert", request.URL.Host, failure)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("downloading from %s: %w", request.URL.Host, failure.Err)
	}
	if response.StatusCode == http.StatusOK {
		return watchful{response.Body}, nil
	}
	response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil, fmt.Errorf("%s%s in the storage location: %w", r.Name, f.suffix, fs.ErrNotExist)
	}
	return nil, fmt.Errorf("downloading from %s: %s", request.URL.Host, response.Status)
}

// watchful gives up a download that stalls. One that goes on may take as long as it needs.
type watchful struct{ io.ReadCloser }

func (w watchful) Read(into []byte) (int, error) {
	stall := time.AfterFunc(stallTimeout, func() { w.Close() })
	read, err := w.ReadCloser.Read(into)
	if !stall.Stop() {
		return read, fmt.Errorf("the storage location has sent nothing for %s", stallTimeout)
	}
	return read, err
}

// sign leaves its DownloadRequest for Velero, which deletes it when the URL expires.
func (r Remote) sign(ctx context.Context, f file) (string, error) {
	fields := map[string]any{
		"apiVersion": velero.String(), "kind": "DownloadRequest",
		"metadata": map[string]any{"generateName": "claimcheck-"},
		"spec":     map[string]any{"target": map[string]any{"kind": f.downloadKind, "name": r.Name}},
	}
	requests := velero.WithResource("downloadrequests")
	created, err := r.Client.Resource(requests).Namespace(r.Namespace).Create(ctx, &unstructured.Unstructured{Object: fields}, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return r.awaitURL(ctx, requests, created.GetName())
}

func (r Remote) awaitURL(ctx context.Context, requests schema.GroupVersionResource, name string) (string, error) {
	var answered struct {
		Status struct{ DownloadURL, Expiration, Phase, Message string }
	}
	status, untouched := &answered.Status, time.Now()
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, signingTimeout, false, func(ctx context.Context) (bool, error) {
		err := r.get(ctx, requests, name, &answered)
		// Velero sets the expiration whenever it works on a request, and tells of a failure only in its log.
		if status.Expiration == "" {
			untouched = time.Now()
		}
		return status.DownloadURL != "" || status.Phase == "Failed" || time.Since(untouched) > retryGrace, err
	})
	switch {
	case err != nil:
		return "", fmt.Errorf("the Velero server in namespace %q has not answered a DownloadRequest: %w", r.Namespace, err)
	case status.DownloadURL == "":
		return "", fmt.Errorf("the Velero server could not sign the DownloadRequest %s/%s: %s", r.Namespace, name,
			cmp.Or(status.Message, "see its log, and whether the storage location is available"))
	}
	return status.DownloadURL, nil
}
