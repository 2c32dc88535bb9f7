package backup_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/claimcheck/claimcheck/internal/velero/backup"
	"github.com/claimcheck/claimcheck/test/kit"
)

// remoteWith plays a Velero server that gives every DownloadRequest the status.
func remoteWith(status map[string]any) backup.Remote {
	object := func(kind string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "velero.io/v1", "kind": kind, "metadata": map[string]any{"namespace": "velero", "name": "nightly"},
			"spec": map[string]any{"storageLocation": "nightly"},
		}}
	}
	client := dynamicfake.NewSimpleDynamicClient(runtime.NewScheme(), object("Backup"), object("BackupStorageLocation"))
	client.PrependReactor("*", "downloadrequests", func(clienttesting.Action) (bool, runtime.Object, error) {
		request := object("DownloadRequest")
		request.Object["status"] = status
		return true, request, nil
	})
	return backup.Remote{Client: client, Namespace: "velero", Name: "nightly"}
}

func TestAStoreWithACAOfItsOwn(t *testing.T) {
	store := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(kit.Gzip(t, "[]")) }))
	defer store.Close()
	for name, test := range map[string]struct {
		ca       []byte
		insecure bool
		want     string
	}{
		"untrusted":      {want: "name its CA with --cacert"},
		"no certificate": {ca: []byte("text"), want: "no certificate in PEM"},
		"trusted":        {ca: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: store.Certificate().Raw}), want: "<nil>"},
		"unchecked":      {insecure: true, want: "<nil>"},
	} {
		remote := remoteWith(map[string]any{"downloadURL": store.URL + "/file?signature=secret"})
		remote.CACert, remote.InsecureSkipTLSVerify = test.ca, test.insecure
		_, err := remote.Volumes(t.Context())
		if got := fmt.Sprint(err); !strings.Contains(got, test.want) || strings.Contains(got, "secret") {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestAFailedDownloadRequestIsNotWaitedOut(t *testing.T) {
	for want, status := range map[string]map[string]any{
		"no credentials": {"phase": "Failed", "message": "no credentials"},
		"see its log":    {"expiration": "2030-01-01T00:00:00Z"},
	} {
		_, err := remoteWith(status).Volumes(t.Context())
		kit.Contains(t, fmt.Sprint(err), "could not sign", want)
	}
}
