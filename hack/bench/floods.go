package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const flooders = 256

// floods measures one Tenant's admission while another floods kube-apiserver. The floor is its p99
// while as many clients make dry runs of the same claim outside any Tenant.
func (b *bench) floods(ctx context.Context) error {
	const noisy = "bench-heavy"
	if !b.wanted.MatchString("flood") {
		return nil
	}
	webhook, err := b.webhookRow(ctx, &deviceScenario)
	if err != nil {
		return err
	}
	// No flood reaches the webhook's floor, so it shows what sharing the machine costs by itself.
	probes := [][]call{webhook.subjects, {b.caller.dryRun(&deviceScenario, "bench")}, webhook.floors}
	for _, flood := range []struct {
		name    string
		subject call
		floor   *scenario
	}{
		{"reviews", b.caller.review(&deviceScenario, noisy), &deviceScenario},
		{"sets", b.caller.set(noisy, "device", func(int) string { return allowedDevice(noisy) })[0], &deviceScenario},
		{"costly claims", b.caller.dryRun(&costlyScenario, noisy), &costlyScenario},
	} {
		floor, floorErr := percentilesDuring(ctx, b.caller.dryRun(flood.floor, "bench-free"), probes)
		p99, err := percentilesDuring(ctx, flood.subject, probes)
		if err := errors.Join(floorErr, err); err != nil {
			return fmt.Errorf("in a flood of %s: %w", flood.name, err)
		}
		fmt.Printf("p99 in a flood of %-13s: the webhook %.0f ms, %.2f of that in one of dry runs; a dry run %.0f ms, %.2f; the floor server %.0f ms, %.2f\n",
			flood.name, p99[0], p99[0]/floor[0], p99[1], p99[1]/floor[1], p99[2], p99[2]/floor[2])
	}
	return nil
}

// percentilesDuring returns the p99 of each probe. A flooder's call may be refused, but no probe's.
func percentilesDuring(ctx context.Context, flood call, probes [][]call) (p99 []float64, err error) {
	if err := flood.do(ctx, &bytes.Buffer{}); err != nil {
		return nil, err
	}
	flooding, stop := context.WithCancel(ctx)
	var group sync.WaitGroup
	defer group.Wait()
	defer stop()
	for range flooders {
		group.Go(func() {
			for flooding.Err() == nil {
				// A refused client waits as long as Retry-After asks.
				if flood.do(flooding, &bytes.Buffer{}) != nil {
					time.Sleep(time.Second)
				}
			}
		})
	}
	time.Sleep(time.Second)
	for _, probe := range probes {
		measured, roundErr := round(ctx, probe, rounds**duration, clients)
		if err = errors.Join(err, roundErr); err != nil {
			return nil, err
		}
		p99 = append(p99, measured.percentile(99))
	}
	return p99, nil
}
