package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// policyChanges times from the reply to a change until a dry run has the new verdict.
func (b *bench) policyChanges(ctx context.Context) error {
	if !b.wanted.MatchString("policy change") {
		return nil
	}
	var latencies []time.Duration
	const changes = 300
	for i := range changes {
		label := map[bool]string{true: "no", false: "yes"}[i%2 == 0]
		change := []string{
			fmt.Sprintf("{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: bench, labels: {bench: %q}}, spec: {}}", label),
			strings.Replace(fmt.Sprintf(tenantWithLists, "bench"), "yes", label, 1),
			fmt.Sprintf(namespace, "bench", of(map[string]string{"no": "nobody", "yes": "bench"}[label])),
		}[i/2%3]
		if err := b.Apply(ctx, change); err != nil {
			return err
		}
		s := scenario{api: devices, denied: label == "no", claim: func(namespace string) string { return deviceClaim(namespace, oneRequest("bench")) }}
		probe, started := b.caller.dryRun(&s, "bench"), time.Now()
		for err := probe.do(ctx, &bytes.Buffer{}); err != nil; err = probe.do(ctx, &bytes.Buffer{}) {
			if time.Since(started) > time.Minute {
				return err
			}
		}
		latencies = append(latencies, time.Since(started))
	}
	slices.Sort(latencies)
	measured := sample{latencies: latencies}
	fmt.Printf("a change to a Tenant, namespace or class decides after %.1f ms (p50), %.1f ms (p99)\n", measured.percentile(50), measured.percentile(99))
	return nil
}

func (b *bench) memory(ctx context.Context) error {
	resident, err := b.Metric(ctx, b.Ports, "process_resident_memory_bytes")
	fmt.Printf("resident memory after the load: %.0f MB\n", resident/1e6)
	return err
}

// overload measures the webhook, and its floor, while ten times the reviews that one user may have
// in flight come straight at the server.
func (b *bench) overload(ctx context.Context) error {
	const name, flooders = "webhook, device, in a review flood", 640
	if !b.wanted.MatchString(name) {
		return nil
	}
	direct, directErr := b.Direct(ctx)
	measured, rowErr := b.webhookRow(ctx, &deviceScenario)
	if err := errors.Join(directErr, rowErr); err != nil {
		return err
	}
	flooding, stop := context.WithCancel(ctx)
	defer stop()
	review := caller{direct, fmt.Sprintf("https://127.0.0.1:%d", b.Ports.API)}.review(&volumeScenario, "bench")
	for range flooders {
		go func() {
			for flooding.Err() == nil {
				// A refused client waits as long as Retry-After asks.
				if review.do(flooding, &bytes.Buffer{}) != nil {
					time.Sleep(time.Second)
				}
			}
		}()
	}
	return compare(ctx, row{name, measured.subjects, measured.floors})
}

// labellerBacklog has a namespace with many volumes join a Tenant. The floor patches them directly.
func (b *bench) labellerBacklog(ctx context.Context) error {
	if !b.wanted.MatchString("labeller") {
		return nil
	}
	const backlog = 2000
	name := func(n int) string { return fmt.Sprint("backlog-", n) }
	if err := inParallel(backlog, func(n int) error { return b.Apply(ctx, fmt.Sprintf(volume, name(n), "", "backlog")) }); err != nil {
		return err
	}
	started := time.Now()
	if err := inParallel(backlog, func(n int) error {
		return b.Client.Patch(ctx, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name(n)}},
			client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"floor":"yes"}}}`)))
	}); err != nil {
		return err
	}
	floor := time.Since(started)

	started = time.Now()
	if err := b.Apply(ctx, fmt.Sprintf(namespace, "backlog", of("bench"))); err != nil {
		return err
	}
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 5*time.Minute, false, func(ctx context.Context) (bool, error) {
		labelled, err := b.Metric(ctx, b.Ports, `claimcheck_labeller_actions_total{action="labelled"}`)
		return labelled >= backlog, err
	})
	elapsed := time.Since(started).Seconds()
	fmt.Printf("labeller, backlog of %d: %.0f volumes per s, %.2f of patching them directly\n", backlog, backlog/elapsed, floor.Seconds()/elapsed)
	return err
}

func (b *bench) profiledRequests(ctx context.Context) error {
	if *profiles == "" {
		return b.requests(ctx)
	}
	save := func(name, query string) error {
		profile, err := b.Page(ctx, b.Ports, "/debug/pprof/"+name+query)
		return errors.Join(err, os.WriteFile(filepath.Join(*profiles, name+".pprof"), []byte(profile), 0o600))
	}
	sampled := make(chan error)
	go func() { sampled <- save("profile", "?seconds=15") }()
	return errors.Join(b.requests(ctx), <-sampled, save("heap", "?gc=1"))
}
