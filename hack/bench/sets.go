package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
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
		items[n] = fmt.Sprintf(`{%q:{"claim":%s}}`, field, strings.Replace(claim(n), `"name":"`, fmt.Sprintf(`"name":"c%d-`, n), 1))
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

// outlooks compares reviews that ask for an outlook with the same ones that do not.
func (b *bench) outlooks(ctx context.Context) error {
	if !b.wanted.MatchString("outlook") {
		return nil
	}
	if err := errors.Join(inParallel(*nodes, func(n int) error { return b.addGPUNode(ctx, n) }), inParallel(max(50, 10**tenants), func(n int) error {
		free, _, _ := strings.Cut(fmt.Sprintf(volume, fmt.Sprint("free-", n), of("bench"), ""), "claimRef")
		return b.Apply(ctx, free+"}}")
	})); err != nil {
		return err
	}
	var rows []row
	for want, s := range map[reviewv1.OutlookReason]scenario{reviewv1.OutlookVolumeAvailable: scenarios()[0], reviewv1.OutlookDevicesAvailable: deviceScenario} {
		plain := b.caller.review(&s, "bench")
		s.inspection = `"outlook":true,`
		asking := b.caller.review(&s, "bench")
		asking.replyMustContain = string(want)
		rows = append(rows, row{"outlook, " + s.name, []call{asking}, []call{plain}})
	}
	slices.SortFunc(rows, func(a, b row) int { return strings.Compare(b.name, a.name) })
	return compare(ctx, rows...)
}

// addGPUNode adds a node of 8 devices. Those of the first nine tenths of the nodes are in use, so
// that a search passes them all.
func (b *bench) addGPUNode(ctx context.Context, n int) error {
	name := fmt.Sprintf("node-%05d", n)
	slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: resourcev1.ResourceSliceSpec{
		Driver: "gpu.example.com", NodeName: &name, Pool: resourcev1.ResourcePool{Name: name, ResourceSliceCount: 1},
	}}
	claim := &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "bench-free", Name: name}}
	claim.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Name: "gpu", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: "bench", Count: 8}}}
	allocation := &resourcev1.AllocationResult{}
	for i := range 8 {
		device := fmt.Sprint("gpu-", i)
		slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{Name: device})
		allocation.Devices.Results = append(allocation.Devices.Results, resourcev1.DeviceRequestAllocationResult{Request: "gpu", Driver: slice.Spec.Driver, Pool: name, Device: device})
	}
	err := errors.Join(b.Client.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}), b.Client.Create(ctx, slice))
	if err != nil || n >= *nodes*9/10 {
		return err
	}
	if err := b.Client.Create(ctx, claim); err != nil {
		return err
	}
	claim.Status.Allocation = allocation
	return b.Client.Status().Update(ctx, claim)
}
