package cluster

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

const (
	// MaxStaleness is the longest that a cache may decide without proof that it is current.
	MaxStaleness = 25 * time.Second

	probeInterval = 15 * time.Second
	// restingProbeInterval is for a cache that no request reads. It only has to mend a watch that hangs.
	restingProbeInterval = 5 * time.Minute
	// deliveryTime is how long a healthy watch may take to bring what a probe has seen.
	deliveryTime = time.Second
	// kube-apiserver sends a bookmark two seconds before a watch times out, and else once a minute.
	bookmarkWatchSeconds = 4
)

// proof knows when a cache was last sure to be current. A quiet watch looks like a hung one, so it
// goes by resource versions: it asks kube-apiserver for the newest, and once the watch has brought
// that one, the cache holds everything that had happened when it asked.
type proof struct {
	lock sync.RWMutex
	// version is how far the cache has got.
	version string
	// currentAt is a moment at which the cache was the cluster's. It is zero until the first list.
	currentAt time.Time
	// revokedAt is a moment before which no list counts.
	revokedAt, listedAt time.Time
	// awaited is the answer to the last probe, until the cache has reached it.
	awaited  *probe
	endWatch context.CancelFunc
}

type probe struct {
	version string
	askedAt time.Time
}

func newProof() *proof { return &proof{endWatch: func() {}} }

func (p *proof) provedAt() time.Time {
	p.lock.RLock()
	defer p.lock.RUnlock()
	return p.currentAt
}

func (p *proof) isFresh() bool {
	p.lock.RLock()
	defer p.lock.RUnlock()
	return p.version != "" && p.listedAt.After(p.revokedAt) && time.Since(p.currentAt) < MaxStaleness
}

// isUnserved reports whether the last list found no such resource.
func (p *proof) isUnserved() bool {
	p.lock.RLock()
	defer p.lock.RUnlock()
	return p.version == "" && !p.listedAt.IsZero()
}

// forget is for a cache that is about to be emptied.
func (p *proof) forget() { p.listed("", time.Time{}) }

func (p *proof) revoke() {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.revokedAt = time.Now()
}

// listed takes an empty version for a resource that is not served. That is never fresh, since no
// watch would tell when it appears.
func (p *proof) listed(version string, began time.Time) {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.version, p.listedAt, p.currentAt, p.awaited = version, began, began, nil
}

func (p *proof) reached(version string) {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.version = version
	p.settle()
}

func (p *proof) expect(answer probe) {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.awaited = &answer
	p.settle()
}

// settle needs the lock.
func (p *proof) settle() {
	if p.awaited == nil {
		return
	}
	if order, err := resourceversion.CompareResourceVersion(p.version, p.awaited.version); err != nil || order < 0 {
		return
	}
	if p.awaited.askedAt.After(p.currentAt) {
		p.currentAt = p.awaited.askedAt
	}
	p.awaited = nil
}

// beginWatch returns the context for the next watch, and makes that a short one if a bookmark is needed.
func (p *proof) beginWatch(ctx context.Context, options *metav1.ListOptions) context.Context {
	p.lock.Lock()
	defer p.lock.Unlock()
	if p.awaited != nil {
		options.TimeoutSeconds = new(int64(bookmarkWatchSeconds))
	}
	p.endWatch()
	ctx, p.endWatch = context.WithCancel(ctx)
	return ctx
}

// replaceWatchIfBehind mends a watch that hangs. It also gets a bookmark for one that is only
// quiet, since kube-apiserver's version moves on without any event.
func (p *proof) replaceWatchIfBehind() {
	p.lock.Lock()
	defer p.lock.Unlock()
	if p.awaited != nil {
		p.endWatch()
	}
}

func (p *proof) hasVersion() bool {
	p.lock.RLock()
	defer p.lock.RUnlock()
	return p.version != ""
}

// check probes once. A probe that fails proves nothing, so the cache grows old.
func (p *proof) check(ctx context.Context, newestVersion func(context.Context) (string, error)) {
	if !p.hasVersion() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	askedAt := time.Now()
	if version, err := newestVersion(ctx); err == nil {
		p.expect(probe{version, askedAt})
		time.AfterFunc(deliveryTime, p.replaceWatchIfBehind)
	}
}
