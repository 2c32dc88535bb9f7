package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

const (
	clients = 16
	// rounds are many and short, so that subject and floor meet the same noise.
	rounds = 9
	// setClients is lower, since a Tenant's sets take turns and a long queue gets a 429.
	setClients = 4
)

// call is a request, and what its reply must be.
type call struct {
	client              *http.Client
	method, url         string
	contentType, accept string
	body                []byte
	status              int
	replyMustContain    string
	warningMustContain  string
	// claims is the number that a set asks about, and else 0.
	claims int
}

func (c *call) do(ctx context.Context, reply *bytes.Buffer) error {
	request, err := http.NewRequestWithContext(ctx, cmp.Or(c.method, http.MethodPost), c.url, bytes.NewReader(c.body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", cmp.Or(c.contentType, "application/json"))
	if c.accept != "" {
		request.Header.Set("Accept", c.accept)
	}
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply.Reset()
	_, err = reply.ReadFrom(response.Body)
	if err == nil && (response.StatusCode != c.status || !bytes.Contains(reply.Bytes(), []byte(c.replyMustContain))) {
		err = fmt.Errorf("%s: got %d %.500s; want %d with %q", c.url, response.StatusCode, reply, c.status, c.replyMustContain)
	}
	if warning := response.Header.Get("Warning"); err == nil && !strings.Contains(warning, c.warningMustContain) {
		err = fmt.Errorf("%s: got the warning %q; want one with %q", c.url, warning, c.warningMustContain)
	}
	return err
}

// sample is the latencies of one round, sorted.
type sample struct {
	latencies     []time.Duration
	elapsed       time.Duration
	claimsPerCall int
}

func (s sample) rate() float64 {
	return float64(len(s.latencies)*s.claimsPerCall) / s.elapsed.Seconds()
}

func (s sample) percentile(p int) float64 {
	return s.latencies[len(s.latencies)*p/100].Seconds() * 1000
}

// round makes the calls in turn from all clients, for the length of time and at least once each.
func round(ctx context.Context, calls []call, length time.Duration, atLeast int) (sample, error) {
	var next atomic.Int64
	byClient, started := make([][]time.Duration, clients), time.Now()
	if calls[0].claims > 0 {
		byClient = byClient[:setClients]
	}
	err := inParallel(len(byClient), func(client int) error {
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
	return sample{all, time.Since(started), max(1, calls[0].claims)}, err
}

// row is a subject and its floor.
type row struct {
	name             string
	subjects, floors []call
}

// pair is one round of a row.
type pair struct{ subject, floor sample }

func (p pair) share() float64 { return p.subject.rate() / p.floor.rate() }

func (r *row) measure(ctx context.Context, warmUp bool) (pair, error) {
	side := func(calls []call) (sample, error) {
		if warmUp {
			return round(ctx, calls, *duration, len(calls))
		}
		return round(ctx, calls, *duration, clients)
	}
	subject, subjectErr := side(r.subjects)
	floor, floorErr := side(r.floors)
	return pair{subject, floor}, errors.Join(subjectErr, floorErr)
}

// compare runs the rows in turn, round by round, and prints of each the round with the median share.
func compare(ctx context.Context, rows ...row) error {
	pairs := make([][]pair, len(rows))
	for n := range 1 + rounds {
		for i, r := range rows {
			measured, err := r.measure(ctx, n == 0)
			if err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
			if n > 0 {
				pairs[i] = append(pairs[i], measured)
			}
		}
	}
	for i, r := range rows {
		slices.SortFunc(pairs[i], func(a, b pair) int { return cmp.Compare(a.share(), b.share()) })
		median := pairs[i][rounds/2]
		fmt.Printf("%-46s %6.3f %9.0f %9.0f %8.2f %8.2f\n", r.name, median.share(),
			median.subject.rate(), median.floor.rate(), median.subject.percentile(50), median.subject.percentile(99))
	}
	return nil
}
