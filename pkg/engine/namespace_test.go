package engine_test

import (
	"context"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

func TestNamespaceGuard(t *testing.T) {
	e := newEngine(t, `
namespaceOptions:
  additionalMetadata: {labels: {tier: lead}}
  additionalMetadataList: [{namespaceSelector: {matchLabels: {team: ml}}, labels: {zone: "{{ tenant.name }}"}}]
rules:
- enforce: {metadata: [{kinds: [Namespace], labels: {env: {default: dev}}}]}
- namespaceSelector: {matchLabels: {tier: gold, env: prod, kubernetes.io/metadata.name: shop}, matchExpressions: [{key: zone, operator: Exists}]}
  enforce: {action: allow, devices: {classes: [{exp: .*}]}}`)
	namespace := func(list string) *corev1.Namespace {
		set, err := labels.ConvertSelectorToLabelsMap(strings.NewReplacer("tenant=", tenant.Label+"=", "admin=", "resource.kubernetes.io/admin-access=").Replace(list))
		must(t, err)
		made := &corev1.Namespace{}
		made.Labels = labels.Merge(set, labels.Set{corev1.LabelMetadataName: "shop"})
		return made
	}
	const created = "-"
	for _, test := range []struct {
		user, from, to       string
		alone, besideCapsule bool
	}{
		{"alice", "", "tier=gold,admin=true", true, true},
		{"alice", "tenant=solar", "tenant=solar,team=web", true, true},
		{"alice", "tenant=solar", "tenant=solar,tier=gold", false, false},
		{"alice", "tenant=solar", "tenant=solar,admin=true", false, false},
		{"alice", "tenant=solar,zone=a", "tenant=solar", false, false},
		{"alice", "tenant=gone", "tenant=gone,team=web", false, false},
		{"alice", "tenant=solar", "", false, true},
		{"alice", "", "tenant=solar", false, true},
		{"alice", "admin=true", "tenant=solar,admin=true", false, false},
		{"alice", created, "tenant=solar", false, true},
		{"alice", created, "tenant=solar,tier=gold", false, false},
		{"alice", created, "tenant=solar,tier=lead,env=dev", false, true},
		{"alice", created, "tenant=solar,env=prod", false, false},
		{"alice", created, "tenant=solar,team=ml,zone=solar", false, true},
		{"alice", created, "tenant=solar,zone=solar", false, false},
		{"keeper", "tenant=solar", "tenant=solar,tier=gold", true, true},
		{"keeper", "tenant=solar", "tenant=wind,tier=gold", false, false},
		{engine.DefaultOptions().Controller, "tenant=solar", "tenant=solar,tier=gold", false, true},
	} {
		for besideCapsule, want := range map[bool]bool{false: test.alone, true: test.besideCapsule} {
			update := engine.NamespaceUpdate{
				User: authenticationv1.UserInfo{Username: test.user}, Namespace: namespace(test.to), BesideCapsule: besideCapsule,
				MayUpdateTenant: func(_ context.Context, name string) (bool, error) {
					return test.user == "keeper" && name == "solar", nil
				},
			}
			if test.from != created {
				update.Old = namespace(test.from)
			}
			if verdict, err := e.NamespaceChange(t.Context(), update); verdict.Allowed != want || err != nil {
				t.Errorf("%+v, beside Capsule %v: got %+v, %v", test, besideCapsule, verdict, err)
			}
		}
	}
}
