package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

func statefulSet(replicas int) string {
	return fmt.Sprintf(`{"apiVersion":"apps/v1","kind":"StatefulSet","metadata":{"name":"db"},"spec":{"replicas":%d,"selector":{"matchLabels":{"a":"b"}},`+
		`"template":{"metadata":{"labels":{"a":"b"}},"spec":{"containers":[{"name":"db","image":"db"}]}},"volumeClaimTemplates":[%s]}}`, replicas, volumeClaim("", ""))
}

// warnings compares dry runs of a workload in a Tenant's namespace with those outside any.
func (b *bench) warnings(ctx context.Context) error {
	if !b.wanted.MatchString("warning") {
		return nil
	}
	var rows []row
	for _, replicas := range []int{1, 3, 1000} {
		in := func(namespace string) []call {
			return []call{{
				client: b.caller.client, url: fmt.Sprintf("%s/apis/apps/v1/namespaces/%s/statefulsets?dryRun=All", b.caller.host, namespace),
				body: bytes.ReplaceAll([]byte(statefulSet(replicas)), []byte(`"storageClassName":"bench"`), []byte(`"storageClassName":"other"`)), status: http.StatusCreated,
			}}
		}
		warned := in("bench")
		warned[0].warningMustContain = "StorageClassForbidden"
		rows = append(rows, row{fmt.Sprintf("warning, StatefulSet of %d", replicas), warned, in("bench-free")})
	}
	return compare(ctx, rows...)
}

const policyForAll = `
apiVersion: policy.claimcheck.dev/v1alpha1
kind: ClaimPolicy
metadata: {name: all}
spec:
  tenantSelector: {}
  rules:
  - enforce: {conditions: [{expression: "claim.size.isGreaterThan(quantity('2Gi'))"}], storage: {classes: [{exact: [bench]}]}}
  - enforce: {conditions: [{expression: "'ReadWriteMany' in claim.accessModes"}], storage: {classes: [{exp: .*}]}}
  - enforce: {conditions: [{expression: "claim.deviceCount > 64"}], devices: {classes: [{exp: .*}]}}`

// underAPolicy measures again once a ClaimPolicy selects every Tenant.
func (b *bench) underAPolicy(ctx context.Context) error {
	const suffix = ", under a policy"
	if !b.wanted.MatchString(suffix) {
		return nil
	}
	if err := b.Apply(ctx, policyForAll); err != nil {
		return err
	}
	tooLarge, started := b.caller.dryRun(&scenario{api: storage, claim: dynamicClaim, denied: true}, "bench"), time.Now()
	tooLarge.body = bytes.Replace(tooLarge.body, []byte("1Gi"), []byte("3Gi"), 1)
	if err := wait.PollUntilContextTimeout(ctx, time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		return tooLarge.do(ctx, &bytes.Buffer{}) == nil, nil
	}); err != nil {
		return err
	}
	fmt.Printf("a policy for all Tenants decides after %.1f ms\n", time.Since(started).Seconds()*1000)

	var rows []row
	for _, s := range scenarios() {
		if s.name != dynamicScenario.name && len(s.namespaces) == 1 {
			continue
		}
		webhook, err := b.webhookRow(ctx, &s)
		if err != nil {
			return err
		}
		review := b.throughAPIServer(&s, b.caller.review)
		webhook.name, review.name = "webhook, "+s.name+suffix, "review, "+s.name+suffix
		rows = append(rows, webhook, review)
	}
	policy := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: "all"}}
	policy.SetGroupVersionKind(tenant.PolicyGroupVersion.WithKind(tenant.PolicyKind))
	return errors.Join(compare(ctx, rows...), b.Client.Delete(ctx, policy))
}
