package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/testenv"
)

func freeVolume(name, labels string) string {
	free, _, _ := strings.Cut(fmt.Sprintf(volume, name, labels, ""), "claimRef")
	return free + "}}"
}

// outlookRow compares reviews that ask for an outlook with the same ones that do not.
func (b *bench) outlookRow(s scenario, want reviewv1.OutlookReason) row {
	plain := b.caller.review(&s, "bench")
	s.inspection = `"outlook":true,`
	asking := b.caller.review(&s, "bench")
	asking.replyMustContain = string(want)
	return row{"outlook, " + s.name, []call{asking}, []call{plain}}
}

func (b *bench) volumeOutlook(ctx context.Context) error {
	if !b.wanted.MatchString("outlook, dynamic") {
		return nil
	}
	if err := inParallel(max(50, 10*b.fillers), func(n int) error { return b.Apply(ctx, freeVolume(fmt.Sprint("free-", n), of("bench"))) }); err != nil {
		return err
	}
	return compare(ctx, b.outlookRow(dynamicScenario, reviewv1.OutlookVolumeAvailable))
}

// withKubernetes moves to a small cluster with a binder and a scheduler, which would disturb the other rows.
func (b *bench) withKubernetes(ctx context.Context) error {
	if !b.wanted.MatchString("holds") && !b.wanted.MatchString("outlook, device") {
		return nil
	}
	if err := b.Stop(); err != nil {
		return err
	}
	b.Environment, b.fillers = &testenv.Environment{ControllerManager: true, Scheduler: true}, 0
	if err := inTurn(ctx, b.start, b.firstCalls); err != nil {
		return err
	}
	return errors.Join(b.holds(ctx), b.deviceOutlook(ctx))
}

// timeUntil applies the manifest, and waits until done says so.
func (b *bench) timeUntil(ctx context.Context, manifest string, done wait.ConditionWithContextFunc) (time.Duration, error) {
	started := time.Now()
	if err := b.Apply(ctx, manifest); err != nil {
		return 0, err
	}
	err := wait.PollUntilContextTimeout(ctx, 2*time.Millisecond, 2*time.Minute, true, done)
	return time.Since(started), err
}

// holds times a claim that has a volume of its own, while more and more of another Tenant's fit it better.
func (b *bench) holds(ctx context.Context) error {
	if !b.wanted.MatchString("holds") {
		return nil
	}
	for _, foreign := range []int{0, 1, 100} {
		name := fmt.Sprint("past-", foreign)
		manifest := strings.Replace(freeVolume(name, of("bench")), "1Gi", "2Gi", 1)
		for n := range foreign {
			manifest += freeVolume(fmt.Sprint(name, "-", n), of("heavy"))
		}
		if err := b.Apply(ctx, manifest); err != nil {
			return err
		}
		// The binder passes over a volume that it has not yet marked Available.
		time.Sleep(3 * time.Second)
		elapsed, err := b.timeUntil(ctx, strings.Replace(dynamicClaim("bench"), `"data"`, `"`+name+`"`, 1), func(ctx context.Context) (bool, error) {
			var claim corev1.PersistentVolumeClaim
			err := b.Client.Get(ctx, client.ObjectKey{Namespace: "bench", Name: name}, &claim)
			return claim.Spec.VolumeName == name, err
		})
		if err != nil {
			return err
		}
		fmt.Printf("holds: a claim is bound after %d ms, past %d volumes of another Tenant\n", elapsed.Milliseconds(), foreign)
	}
	return nil
}

const podWithDevice = `{apiVersion: v1, kind: Pod, metadata: {name: %[1]s, namespace: bench}, spec: {
  containers: [{name: a, image: a}], resourceClaims: [{name: gpu, resourceClaimName: %[1]s}]}}`

// deviceOutlook also compares one review with the time that the scheduler takes to place one such Pod.
func (b *bench) deviceOutlook(ctx context.Context) error {
	const pods = 20
	if !b.wanted.MatchString("outlook, device") {
		return nil
	}
	if err := inParallel(*nodes, func(n int) error { return b.addGPUNode(ctx, n) }); err != nil {
		return err
	}
	outlook := b.outlookRow(deviceScenario, reviewv1.OutlookDevicesAvailable)
	if err := compare(ctx, outlook); err != nil {
		return err
	}
	var asking, placing time.Duration
	for n := range pods {
		name, started := fmt.Sprint("pod-", n), time.Now()
		askErr := outlook.subjects[0].do(ctx, &bytes.Buffer{})
		asking += time.Since(started)
		claimErr := b.Apply(ctx, strings.Replace(allowedDevice("bench"), `"gpu"`, `"`+name+`"`, 1))
		// The pause keeps the scheduler within its rate limit, and lets it see the claim first.
		time.Sleep(200 * time.Millisecond)
		elapsed, err := b.timeUntil(ctx, fmt.Sprintf(podWithDevice, name), func(ctx context.Context) (bool, error) {
			var pod corev1.Pod
			err := b.Client.Get(ctx, client.ObjectKey{Namespace: "bench", Name: name}, &pod)
			return pod.Spec.NodeName != "", err
		})
		if err := errors.Join(askErr, claimErr, err); err != nil {
			return err
		}
		placing += elapsed
	}
	fmt.Printf("one outlook takes %.1f ms, %.2f of the time to place such a Pod\n", asking.Seconds()*1000/pods, asking.Seconds()/placing.Seconds())
	return nil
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
	room := corev1.ResourceList{corev1.ResourcePods: resource.MustParse("100")}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{Capacity: room, Allocatable: room}}
	err := errors.Join(b.Client.Create(ctx, node), b.Client.Create(ctx, slice))
	if err != nil || n >= *nodes*9/10 {
		return err
	}
	if err := b.Client.Create(ctx, claim); err != nil {
		return err
	}
	claim.Status.Allocation = allocation
	return b.Client.Status().Update(ctx, claim)
}
