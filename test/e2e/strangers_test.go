package e2e

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

func TestOnlyKubeAPIServerGetsAVerdict(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", "storageClasses: {allowed: [secret-class]}", "shop@")
	direct, err := s.Direct(t.Context())
	kit.Must(t, err)
	call := func(path string) (int, string) {
		status, reply, err := s.Send(direct, http.MethodPost, fmt.Sprintf("https://127.0.0.1:%d%s", env.Ports.Webhook, path), strings.NewReader(s.Text(
			`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"1","kind":{"version":"v1","kind":"PersistentVolumeClaim"},`+
				`"namespace":"shop@","operation":"CREATE","object":{"apiVersion":"v1","kind":"PersistentVolumeClaim"}}}`)))
		kit.Must(t, err)
		return status, reply
	}
	registered := s.WebhookPath("persistentvolumeclaims.validate")
	_, reply := call(registered)
	kit.Contains(t, reply, "secret-class")
	for _, guess := range []string{path.Dir(registered), path.Dir(registered) + "/", registered[:len(registered)-1], strings.Replace(registered, "/1", "/2", 1) + "0"} {
		if status, reply := call(guess); status != http.StatusUnauthorized || strings.Contains(reply, "secret-class") {
			t.Errorf("%s: got %d %s", guess, status, reply)
		}
	}
}

func TestLiveReadsHaveAPriorityLevelOfTheirOwn(t *testing.T) {
	s := newScene(t)
	config, err := s.ServiceAccount(t.Context(), testenv.Namespace, "claimcheck")
	kit.Must(t, err)
	server, err := rest.HTTPClientFor(config)
	kit.Must(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.TrimSuffix(config.Host, "/")+"/api/v1/persistentvolumes/any", nil)
	kit.Must(t, err)
	response, err := server.Do(request)
	kit.Must(t, err)
	defer response.Body.Close()
	level := &flowcontrolv1.PriorityLevelConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "claimcheck"}}
	s.Reload(level)
	if got := response.Header.Get(flowcontrolv1.ResponseHeaderMatchedPriorityLevelConfigurationUID); got != string(level.UID) {
		t.Errorf("the read ran at the level %q, not %q", got, level.UID)
	}
}
