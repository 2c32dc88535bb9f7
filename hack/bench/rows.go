package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// paths are the ways to ask. Each returns a row without subjects if it does not apply.
var paths = []struct {
	name string
	row  func(*bench, context.Context, *scenario) (row, error)
}{{"webhook", (*bench).webhookRow}, {"dry run", (*bench).dryRunRow}, {"review", (*bench).reviewRow}}

// requests measures each scenario on each path, in this cluster and in the peers' in turn.
func (b *bench) requests(ctx context.Context) error {
	fmt.Printf("%-46s %6s %9s %9s %8s %8s\n", "", "share", "per s", "floor", "p50 ms", "p99 ms")
	for _, path := range paths {
		for _, s := range scenarios() {
			name := path.name + ", " + s.name
			if !b.wanted.MatchString(name) {
				continue
			}
			var rows []row
			for _, cluster := range append([]*bench{b}, b.peers...) {
				if !cluster.enforces(ctx, s.api) {
					if cluster == b {
						return fmt.Errorf("the cluster allows a forbidden %s, so there is nothing to time", s.kind)
					}
					continue
				}
				r, err := path.row(cluster, ctx, &s)
				if err != nil {
					return err
				}
				r.name = name + cluster.suffix
				if len(r.subjects) > 0 {
					rows = append(rows, r)
				}
			}
			if err := compare(ctx, rows...); err != nil {
				return err
			}
		}
	}
	return nil
}

// enforces keeps a cluster that judges nothing from looking fast. A peer may need a moment to start.
func (b *bench) enforces(ctx context.Context, kind api) bool {
	probe := b.caller.dryRun(&scenario{api: kind, claim: kind.forbidden}, "bench")
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 3*time.Second, true, func(context.Context) (bool, error) {
		return probe.do(ctx, &bytes.Buffer{}) != nil, nil
	}) == nil
}

func (b *bench) webhookRow(ctx context.Context, s *scenario) (r row, _ error) {
	webhook, found, err := b.findWebhook(ctx, s.resource)
	if !found || err != nil || s.inspection != "" {
		return r, err
	}
	sampled := s.namespaces[0]
	if s.denied {
		sampled = "bench-free"
	}
	var stored bytes.Buffer
	if sample := b.caller.dryRun(s, sampled); sample.do(ctx, &stored) != nil {
		return r, fmt.Errorf("%s: %s", s.name, &stored)
	}
	for _, namespace := range s.namespaces {
		body := s.admissionReview(namespace, bytes.Replace(stored.Bytes(), fmt.Appendf(nil, `"namespace":%q`, sampled), fmt.Appendf(nil, `"namespace":%q`, namespace), 1))
		r.subjects = append(r.subjects, call{client: webhook.client, url: webhook.url, body: body, status: http.StatusOK, replyMustContain: s.verdict()})
		r.floors = append(r.floors, call{client: b.floor.client, url: b.floor.url, body: body, status: http.StatusOK, replyMustContain: allowed})
	}
	return r, nil
}

func (b *bench) dryRunRow(_ context.Context, s *scenario) (row, error) {
	if s.inspection != "" {
		return row{}, nil
	}
	return b.throughAPIServer(s, b.caller.dryRun), nil
}

func (b *bench) reviewRow(_ context.Context, s *scenario) (row, error) {
	_, err := b.Client.RESTMapper().KindFor(reviewv1.SchemeGroupVersion.WithResource(s.review))
	if meta.IsNoMatchError(err) {
		return row{}, nil
	}
	return b.throughAPIServer(s, b.caller.review), err
}

func (b *bench) throughAPIServer(s *scenario, ask func(*scenario, string) call) row {
	r := row{floors: []call{b.caller.dryRun(s, "bench-free")}}
	for _, namespace := range s.namespaces {
		r.subjects = append(r.subjects, ask(s, namespace))
	}
	return r
}

func (b *bench) bindingGuard(ctx context.Context) error {
	const name = "dry run, binding guard"
	if !b.wanted.MatchString(name) {
		return nil
	}
	const reserve, unguarded = `{"spec":{"claimRef":{"name":"next"}}}`, `{"metadata":{"annotations":{"note":"next"}}}`
	return compare(ctx, row{name, b.caller.patch("bench", reserve), b.caller.patch("bench", unguarded)})
}

// liveRead shows the most that any webhook can reach if it reads the volume.
func (b *bench) liveRead(ctx context.Context) error {
	const name = "the live read alone"
	if !b.wanted.MatchString(name) {
		return nil
	}
	webhook, err := b.webhookRow(ctx, &volumeScenario)
	if err != nil {
		return err
	}
	return compare(ctx, row{name, b.caller.read("bench"), webhook.floors})
}
