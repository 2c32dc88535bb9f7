package trust

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	pathKeyKey = "webhook-path.key"
	// tokenLifetime bounds the use of a token that has got out unnoticed.
	tokenLifetime = time.Hour
	// pathGrace is for every kube-apiserver to see a new path.
	pathGrace = 10 * time.Second

	// secretPathsAnnotation is on the Pods that can serve a path with a token.
	secretPathsAnnotation = "claimcheck.dev/secret-paths"
	podCheckInterval      = time.Second
)

// Paths keeps a token at the end of each webhook's path, by which the replicas know kube-apiserver:
// it presents no credentials of its own unless it is set up to.
//
// When a call fails, kube-apiserver shows the URL to whoever made the request. So tokens are
// replaced after anything that may have failed a call. Each is a number signed with the Secret's
// key, so that a replica accepts a new one before it has seen it, and refuses all below the current.
type Paths struct {
	changed func()

	// sightings are the numbers that all webhooks were seen to have, oldest first, until each has
	// been there for pathGrace.
	sightings []sighting

	lock sync.RWMutex
	key  []byte
	// oldest is the lowest number that is accepted, and exposed the highest that may have got out.
	oldest, exposed int64
	// plain is set while the webhooks have the paths without a token that earlier releases served.
	plain  bool
	called bool
	// lastGood spares the signature for the token that nearly every call has.
	lastGood atomic.Pointer[verified]
}

type verified struct {
	key, token []byte
	number     int64
}

type sighting struct {
	number int64
	at     time.Time
}

func addPathKey(secret *corev1.Secret) (added bool) {
	if len(secret.Data[pathKeyKey]) > 0 {
		return false
	}
	secret.Data[pathKeyKey] = []byte(rand.Text())
	return true
}

func sign(key []byte, number int64) string {
	mac := hmac.New(sha256.New, key)
	text := strconv.FormatInt(number, 10)
	mac.Write([]byte(text))
	return text + "-" + hex.EncodeToString(mac.Sum(nil)[:16])
}

// verify returns 0 for anything but a token signed with the key.
func verify(key []byte, token string) int64 {
	text, _, _ := strings.Cut(token, "-")
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil || len(key) == 0 || !hmac.Equal([]byte(token), []byte(sign(key, number))) {
		return 0
	}
	return number
}

// Accepts reports whether a call with the token, which may be empty, comes from kube-apiserver.
func (p *Paths) Accepts(token string) bool {
	p.lock.RLock()
	number := p.numberOf(token)
	accepted := number > 0 && number >= p.oldest || token == "" && p.plain
	first := !p.called
	p.lock.RUnlock()
	if accepted && first {
		// Calls may have failed until this replica was there.
		p.Expose(token)
	}
	return accepted
}

// numberOf is verify with the current key. It needs the lock.
func (p *Paths) numberOf(token string) int64 {
	if last := p.lastGood.Load(); last != nil && bytes.Equal(last.key, p.key) && hmac.Equal(last.token, []byte(token)) {
		return last.number
	}
	number := verify(p.key, token)
	if number > 0 {
		p.lastGood.Store(&verified{p.key, []byte(token), number})
	}
	return number
}

// Expose has the token replaced, since a call with it has failed.
func (p *Paths) Expose(token string) {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.called = true
	if number := verify(p.key, token); number > p.exposed {
		p.exposed = number
		p.changed()
	}
}

// plainPath is "/validate/tenants" for the webhook "tenants.validate.claimcheck.dev".
func plainPath(webhook string) string {
	labels := strings.Split(strings.TrimSuffix(webhook, ".claimcheck.dev"), ".")
	slices.Reverse(labels)
	return "/" + strings.Join(labels[:min(2, len(labels))], "/")
}

func (e *endpoint) token() string { return strings.TrimPrefix(e.path, plainPath(e.webhook)+"/") }

func webhooksOf(registrations []*registration) iter.Seq2[*registration, endpoint] {
	return func(yield func(*registration, endpoint) bool) {
		for _, r := range registrations {
			for _, e := range r.endpoints {
				if e.webhook != "" && !yield(r, e) {
					return
				}
			}
		}
	}
}

// setPaths ends every webhook's path with the suffix, and reports whether any differed.
func setPaths(registrations []*registration, suffix string) (differed bool) {
	for r, e := range webhooksOf(registrations) {
		if path := plainPath(e.webhook) + suffix; e.path != path {
			r.set(e.pointer+"/service/path", path)
			differed = true
		}
	}
	return differed
}

// sync sets the paths, and returns when to look again.
func (p *Paths) sync(secret *corev1.Secret, registrations []*registration, hasEarlierReplicas func() (bool, error)) (time.Duration, error) {
	key := secret.Data[pathKeyKey]
	var numbers []int64
	anyPlain := false
	for _, e := range webhooksOf(registrations) {
		anyPlain = anyPlain || e.path == plainPath(e.webhook)
		if number := verify(key, e.token()); number > 0 {
			numbers = append(numbers, number)
		}
	}
	number := p.adopt(key, numbers, anyPlain)
	if anyPlain {
		if earlier, err := hasEarlierReplicas(); earlier || err != nil {
			setPaths(registrations, "")
			return podCheckInterval, err
		}
	}

	if setPaths(registrations, "/"+sign(key, number)) {
		// The write brings another sync, which sees whether it has succeeded.
		return pathGrace, nil
	}
	return p.retireBelow(number), nil
}

// adopt takes over what the cluster has, and returns the number that the paths should have.
func (p *Paths) adopt(key []byte, registered []int64, anyPlain bool) int64 {
	p.lock.Lock()
	defer p.lock.Unlock()
	now := time.Now().Unix()
	if !bytes.Equal(key, p.key) {
		p.key, p.oldest = key, slices.Min(append(registered, now))
		// This replica may be the end of an outage.
		p.exposed = slices.Max(append(registered, 0))
	}
	p.plain = p.plain || anyPlain
	if anyPlain {
		p.sightings = nil
	}
	// Numbers are times, so that they go on rising after the configurations have been replaced.
	newest := slices.Max(append(registered, 0))
	if newest <= p.exposed || newest < p.oldest || now-newest >= int64(tokenLifetime.Seconds()) {
		return max(now, newest+1, p.exposed+1, p.oldest)
	}
	return newest
}

// retireBelow notes that every webhook has the number, and stops accepting what came before it once
// no kube-apiserver can still be using that. It returns when to look again.
func (p *Paths) retireBelow(number int64) time.Duration {
	if len(p.sightings) == 0 || p.sightings[len(p.sightings)-1].number != number {
		p.sightings = append(p.sightings, sighting{number, time.Now()})
	}
	p.lock.Lock()
	defer p.lock.Unlock()
	for len(p.sightings) > 0 {
		first := p.sightings[0]
		if wait := pathGrace - time.Since(first.at); wait > 0 && (first.number > p.oldest || p.plain) {
			return wait
		}
		p.oldest, p.plain = max(p.oldest, first.number), false
		p.sightings = p.sightings[1:]
	}
	return tokenLifetime
}

// hasEarlierReplicas reports whether a Pod of a release without tokens may still get calls, as
// during the upgrade from one.
func (k *Keeper) hasEarlierReplicas(ctx context.Context) (bool, error) {
	pods, err := k.Core.Pods(k.Namespace).List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=" + k.Name})
	if err != nil {
		return false, fmt.Errorf("looking for replicas of an earlier release: %w", err)
	}
	return slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		ended := pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
		return !ended && !metav1.HasAnnotation(pod.ObjectMeta, secretPathsAnnotation)
	}), nil
}
