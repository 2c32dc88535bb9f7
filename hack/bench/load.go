package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"
)

const (
	clients = 16
	rounds  = 3
)

// call is a request, and what its reply must be.
type call struct {
	client           *http.Client
	method, url      string
	contentType      string
	body             []byte
	status           int
	replyMustContain string
}

func (c *call) do(ctx context.Context, reply *bytes.Buffer) error {
	request, err := http.NewRequestWithContext(ctx, cmp.Or(c.method, http.MethodPost), c.url, bytes.NewReader(c.body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", cmp.Or(c.contentType, "application/json"))
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply.Reset()
	if _, err = reply.ReadFrom(response.Body); err == nil && (response.StatusCode != c.status || !bytes.Contains(reply.Bytes(), []byte(c.replyMustContain))) {
		err = fmt.Errorf("%s: got %d %.500s; want %d with %q", c.url, response.StatusCode, reply, c.status, c.replyMustContain)
	}
	return err
}

// sample is the latencies of one round, sorted.
type sample struct {
	latencies []time.Duration
	elapsed   time.Duration
}

func (s sample) rate() float64 { return float64(len(s.latencies)) / s.elapsed.Seconds() }

func (s sample) percentile(p int) float64 {
	return s.latencies[len(s.latencies)*p/100].Seconds() * 1000
}

// round makes the calls in turn from all clients, for the length of time and at least once each.
func round(ctx context.Context, calls []call, length time.Duration, atLeast int) (sample, error) {
	var next atomic.Int64
	byClient, started := make([][]time.Duration, clients), time.Now()
	err := inParallel(clients, func(client int) error {
		var reply bytes.Buffer
		for {
			n, begun := int(next.Add(1)), time.Now()
			if begun.Sub(started) > length && n > atLeast {
				return nil
			}
			if err := calls[n%len(calls)].do(ctx, &reply); err != nil {
				return err
			}
			byClient[client] = append(byClient[client], time.Since(begun))
		}
	})
	all := slices.Concat(byClient...)
	slices.Sort(all)
	return sample{all, time.Since(started)}, err
}

// compare runs subject and floor in turn, and prints the round with the median share.
func compare(ctx context.Context, name string, subject, floor []call) error {
	var pairs [][2]sample
	for i := range 1 + rounds {
		var pair [2]sample
		for side, calls := range [][]call{subject, floor} {
			length, atLeast := *duration, clients
			if i == 0 {
				length, atLeast = *duration/4, len(calls)
			}
			var err error
			if pair[side], err = round(ctx, calls, length, atLeast); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		pairs = append(pairs, pair)
	}
	share := func(pair [2]sample) float64 { return pair[0].rate() / pair[1].rate() }
	measured := pairs[1:] // The first round warms up.
	slices.SortFunc(measured, func(a, b [2]sample) int { return cmp.Compare(share(a), share(b)) })
	median := measured[rounds/2]
	fmt.Printf("%-34s %6.3f %9.0f %9.0f %8.2f %8.2f\n", name, share(median), median[0].rate(), median[1].rate(), median[0].percentile(50), median[0].percentile(99))
	return nil
}
