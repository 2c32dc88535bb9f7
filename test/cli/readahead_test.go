package cli

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/test/kit"
)

type countingTransport struct {
	http.RoundTripper
	requests *atomic.Int64
}

func (c countingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	c.requests.Add(1)
	return c.RoundTripper.RoundTrip(request)
}

func TestReadingAheadChangesNoAnswer(t *testing.T) {
	const names = 900 // Every second one exists, which makes three pages.
	s := kit.NewScene(t, env)
	namespace := s.Namespace("many@", "").Name
	for n := 0; n < names; n += 2 {
		s.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint(n)}})
	}
	for verbs, maxRequests := range map[string]int64{"get,list": names / 5, "get": names + 1} {
		name := fmt.Sprint("reader-", len(verbs))
		s.Apply(fmt.Sprintf(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: %[1]s, namespace: many@}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: %[1]s, namespace: many@}, rules: [{apiGroups: [""], resources: [configmaps], verbs: [%[2]s]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %[1]s, namespace: many@}, roleRef: {kind: Role, name: %[1]s}, subjects: [{kind: ServiceAccount, name: %[1]s}]}`,
			name, verbs))
		config, err := s.ServiceAccount(t.Context(), namespace, name)
		kit.Must(t, err)
		var requests atomic.Int64
		config.Wrap(func(inner http.RoundTripper) http.RoundTripper { return countingTransport{inner, &requests} })
		cluster, err := ask.ReadingAhead(config)
		kit.Must(t, err)
		kit.Eventually(t, func() error {
			_, err := cluster.Get(t.Context(), kinds.ConfigMap, namespace, "0")
			return err
		})

		requests.Store(0)
		for _, err := range ask.Each(rand.New(rand.NewPCG(1, 1)).Perm(names), nil, func(n int) error {
			object, err := cluster.Get(t.Context(), kinds.ConfigMap, namespace, fmt.Sprint(n))
			if exists := n%2 == 0; err == nil && (exists != (object != nil) || exists && object.GetName() != fmt.Sprint(n)) {
				return fmt.Errorf("with %s, %d gave %v", verbs, n, object)
			}
			return err
		}) {
			kit.Must(t, err)
		}
		if requests.Load() > maxRequests {
			t.Errorf("with %s: %d requests, want at most %d", verbs, requests.Load(), maxRequests)
		}
	}
}
