package ask

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// answering returns a cluster that gives these replies in turn.
func answering(t *testing.T, replies ...metav1.Status) Cluster {
	next := make(chan metav1.Status, len(replies))
	for _, reply := range replies {
		reply.APIVersion, reply.Kind, reply.Status = "v1", "Status", metav1.StatusFailure
		next <- reply
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reply := <-next
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(int(reply.Code))
		_ = json.NewEncoder(w).Encode(reply)
	}))
	t.Cleanup(server.Close)
	cluster, err := Online(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return cluster
}

func TestAnOutageIsNoRefusal(t *testing.T) {
	claim := &corev1.PersistentVolumeClaim{TypeMeta: metav1.TypeMeta{APIVersion: "v1"}, ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "data"}}
	for message, refuses := range map[string]bool{"etcdserver: leader changed": false, `failed calling webhook "other.example.com"`: true} {
		refusal, err := answering(t, metav1.Status{Code: http.StatusInternalServerError, Message: message}).DryRun(t.Context(), claim, false)
		if (refusal == message) != refuses || (err == nil) != refuses {
			t.Errorf("%s: got %q, %v", message, refusal, err)
		}
	}
}

func TestAFailedDiscoveryIsTriedAgain(t *testing.T) {
	cluster := answering(t, metav1.Status{Code: http.StatusBadGateway}, metav1.Status{Code: http.StatusOK})
	for _, want := range []bool{false, true} {
		if served, err := cluster.Serves(t.Context(), "resource.k8s.io/v1"); served != want || (err == nil) != want {
			t.Errorf("got %v, %v; want %v", served, err, want)
		}
	}
}
