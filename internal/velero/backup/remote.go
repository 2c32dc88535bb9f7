package backup

import (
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
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
)

const signingTimeout = 30 * time.Second

var velero = schema.GroupVersion{Group: "velero.io", Version: "v1"}

// Remote is a backup in a cluster's storage location. The Velero server signs a URL for each file.
type Remote struct {
	Client          dynamic.Interface
	Namespace, Name string
}

// Read downloads the backup.
func (r Remote) Read(ctx context.Context) (*Backup, error) {
	open, phase, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	b, err := read(r.Name, open)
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

// httpClient also trusts the storage location's own CA.
func (r Remote) httpClient(ctx context.Context, locationName string) (*http.Client, error) {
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
		storage.CACert = secret.Data[ref.Key]
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	roots.AppendCertsFromPEM(storage.CACert)
	return &http.Client{Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots},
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
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("downloading from %s: %w", request.URL.Host, failure.Err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil, fmt.Errorf("%s%s in the storage location: %w", r.Name, f.suffix, fs.ErrNotExist)
	}
	return nil, fmt.Errorf("downloading from %s: %s", request.URL.Host, response.Status)
}

// sign leaves its DownloadRequest for Velero, which deletes it when the URL expires.
func (r Remote) sign(ctx context.Context, f file) (string, error) {
	type target struct {
		Kind string `json:"kind"`
		Name string `json:"name"`
	}
	var request struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ObjectMeta `json:"metadata"`
		Spec            struct {
			Target target `json:"target"`
		} `json:"spec"`
	}
	request.APIVersion, request.Kind, request.Metadata.GenerateName = velero.String(), "DownloadRequest", "claimcheck-"
	request.Spec.Target = target{f.downloadKind, r.Name}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&request)
	if err != nil {
		return "", err
	}
	requests := velero.WithResource("downloadrequests")
	created, err := r.Client.Resource(requests).Namespace(r.Namespace).Create(ctx, &unstructured.Unstructured{Object: fields}, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	var answered struct{ Status struct{ DownloadURL string } }
	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, signingTimeout, false, func(ctx context.Context) (bool, error) {
		err := r.get(ctx, requests, created.GetName(), &answered)
		return answered.Status.DownloadURL != "", err
	})
	if err != nil {
		return "", fmt.Errorf("the Velero server in namespace %q has not answered a DownloadRequest: %w", r.Namespace, err)
	}
	return answered.Status.DownloadURL, nil
}
