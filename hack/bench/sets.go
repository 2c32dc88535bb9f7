package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

const setSize = 1000

// addQuota plays the quota controller too, since none runs here.
func (b *bench) addQuota(ctx context.Context, namespace string) error {
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "claims"}}
	quota.Spec.Hard, quota.Status.Used = corev1.ResourceList{}, corev1.ResourceList{}
	for _, name := range []corev1.ResourceName{"requests.storage", "persistentvolumeclaims", "bench" + corev1.ResourceName(corev1.ResourceClaimsPerClass)} {
		quota.Spec.Hard[name], quota.Status.Used[name] = resource.MustParse("1Pi"), resource.Quantity{}
	}
	used := quota.Status.Used
	if err := b.Client.Create(ctx, quota); err != nil {
		return err
	}
	quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: used}
	return b.Client.Status().Update(ctx, quota)
}

func (c caller) set(namespace, field string, claim func(n int) string) []call {
	items := make([]string, setSize)
	for n := range items {
		items[n] = fmt.Sprintf(`{%q:{"claim":%s}}`, field, numbered(claim(n), n))
	}
	return []call{{
		client: c.client, url: fmt.Sprintf("%s/apis/%s/namespaces/%s/%s", c.host, reviewv1.SchemeGroupVersion, namespace, reviewv1.ClaimSetReviews),
		body:   fmt.Appendf(nil, `{"spec":{"items":[%s]}}`, strings.Join(items, ",")),
		status: http.StatusCreated, replyMustContain: `"status":{"allowed":true`, claims: setSize,
	}}
}

// sets compares the claims of ClaimSetReviews with those of dry runs.
func (b *bench) sets(ctx context.Context) error {
	const home = "bench-sets"
	if !b.wanted.MatchString("set") {
		return nil
	}
	if err := b.Apply(ctx, fmt.Sprintf(namespace, home, of("bench"))); err != nil {
		return err
	}
	err := errors.Join(b.addQuota(ctx, home), inParallel(setSize, func(n int) error { return b.Apply(ctx, fmt.Sprintf(volume, fmt.Sprint("set-", n), of("bench"), home)) }))
	if err != nil {
		return err
	}
	storageFloor, deviceFloor := []call{b.caller.dryRun(&volumeScenario, "bench-free")}, []call{b.caller.dryRun(&deviceScenario, "bench-free")}
	return compare(ctx,
		row{"set of 1,000, dynamic", b.caller.set(home, "storage", func(int) string { return dynamicClaim(home) }), storageFloor},
		row{"set of 1,000, volume", b.caller.set(home, "storage", func(n int) string { return volumeClaim(home, fmt.Sprint("set-", n)) }), storageFloor},
		row{"set of 1,000, device", b.caller.set(home, "device", func(int) string { return allowedDevice(home) }), deviceFloor})
}
