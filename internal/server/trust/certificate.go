package trust

import (
	"bytes"
	"encoding/base64"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
)

const (
	bundleKey       = "ca.crt"
	previousCertKey = "previous.crt"
	previousKeyKey  = "previous.key"
)

// Certificate is the serving certificate. The Secret holds the newest and the one before it, and
// the bundles trust both. A replica changes to the newest only when it has seen it trusted for a
// while, so no request fails.
type Certificate struct {
	host     string
	lifetime time.Duration

	// trusted is the bundle that every registration has held since trustedSince.
	trusted      string
	trustedSince time.Time

	lock      sync.Mutex
	serving   pair
	listeners []dynamiccertificates.Listener
}

var _ dynamiccertificates.CertKeyContentProvider = &Certificate{}

func pairsOf(secret *corev1.Secret) (newest, previous pair) {
	return pair{secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey]}, pair{secret.Data[previousCertKey], secret.Data[previousKeyKey]}
}

// untilDue is the time until the newest certificate has only a third of its life left.
func (c *Certificate) untilDue(secret *corev1.Secret) time.Duration {
	newest, _ := pairsOf(secret)
	return newest.remaining(c.host) - c.lifetime/3
}

func (c *Certificate) isDue(secret *corev1.Secret) bool { return c.untilDue(secret) <= 0 }

func (c *Certificate) renew(secret *corev1.Secret) error {
	previous, _ := pairsOf(secret)
	newest, err := issue(c.host, c.lifetime)
	if err != nil {
		return err
	}
	secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey] = newest.cert, newest.key
	secret.Data[previousCertKey], secret.Data[previousKeyKey] = previous.cert, previous.key
	secret.Data[bundleKey] = slices.Concat(newest.cert, previous.cert)
	return nil
}

// sync sets the bundles, picks the certificate to serve, and returns when to look again.
func (c *Certificate) sync(secret *corev1.Secret, registrations []*registration) time.Duration {
	newest, previous := pairsOf(secret)
	bundle := base64.StdEncoding.EncodeToString(slices.Concat(newest.cert, previous.cert))
	differed := bundle != c.trusted
	for _, r := range registrations {
		for _, e := range r.endpoints {
			if e.bundle != bundle {
				r.set(e.pointer+"/caBundle", bundle)
				differed = true
			}
		}
	}
	if differed {
		c.trusted, c.trustedSince = bundle, time.Now()
	}
	// Every kube-apiserver needs a moment to see a new bundle.
	unsettled := min(time.Minute, c.lifetime/10) - time.Since(c.trustedSince)
	if wait := min(unsettled, previous.remaining(c.host)); wait > 0 {
		c.serve(previous)
		return wait
	}
	c.serve(newest)
	return c.untilDue(secret)
}

func (c *Certificate) serve(next pair) {
	c.lock.Lock()
	changed, listeners := !bytes.Equal(c.serving.cert, next.cert), c.listeners
	c.serving = next
	c.lock.Unlock()
	if changed {
		for _, listener := range listeners {
			listener.Enqueue()
		}
	}
}

func (c *Certificate) serveStandInIfNone() (err error) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.serving.cert == nil {
		c.serving, err = issue(c.host, c.lifetime)
	}
	return err
}

// Name implements the library's provider of certificates.
func (c *Certificate) Name() string { return "self-issued" }

// CurrentCertKeyContent implements the library's provider of certificates.
func (c *Certificate) CurrentCertKeyContent() (cert, key []byte) {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.serving.cert, c.serving.key
}

// AddListener implements the library's provider of certificates.
func (c *Certificate) AddListener(listener dynamiccertificates.Listener) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.listeners = append(c.listeners, listener)
}
