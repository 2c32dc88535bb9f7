package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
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
	if *profiles != "" {
		err = errors.Join(err, b.saveProfile(ctx, "heap", "?gc=1"))
	}
	return err
}

// idle counts what a replica asks of kube-apiserver while nothing happens.
func (b *bench) idle(when string) step {
	return func(ctx context.Context) error {
		if !b.wanted.MatchString("idle") {
			return nil
		}
		rate, err := b.ownRequestRate(ctx)
		fmt.Printf("an idle replica, %s, makes %.2f requests per s\n", when, rate)
		return err
	}
}

func (b *bench) ownRequestRate(ctx context.Context) (float64, error) {
	const period = 30 * time.Second
	admin, err := rest.HTTPClientFor(b.Config)
	if err != nil {
		return 0, err
	}
	// All that the server asks goes through the chart's FlowSchema.
	series := regexp.MustCompile(`(?m)^apiserver_flowcontrol_dispatched_requests_total\{flow_schema="claimcheck"\S* (\S+)$`)
	metrics := call{client: admin, method: http.MethodGet, url: b.caller.host + "/metrics", status: http.StatusOK}
	count := func() (float64, error) {
		var page bytes.Buffer
		err := metrics.do(ctx, &page)
		found := series.FindStringSubmatch(page.String())
		if found == nil {
			return 0, errors.Join(errors.New("kube-apiserver counts no requests of claimcheck"), err)
		}
		return strconv.ParseFloat(found[1], 64)
	}
	// What the last rows and the start have set off ends first.
	time.Sleep(period)
	before, beforeErr := count()
	time.Sleep(period)
	after, afterErr := count()
	return (after - before) / period.Seconds(), errors.Join(beforeErr, afterErr)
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

// profiled runs the steps, and profiles the server if that was asked for.
func (b *bench) profiled(steps ...step) step {
	return func(ctx context.Context) error {
		if *profiles == "" {
			return inTurn(ctx, steps...)
		}
		sampled := make(chan error)
		go func() { sampled <- b.saveProfile(ctx, "profile", "?seconds=15") }()
		return errors.Join(inTurn(ctx, steps...), <-sampled)
	}
}

func (b *bench) saveProfile(ctx context.Context, name, query string) error {
	profile, err := b.Page(ctx, b.Ports, "/debug/pprof/"+name+query)
	return errors.Join(err, os.WriteFile(filepath.Join(*profiles, name+".pprof"), []byte(profile), 0o600))
}
