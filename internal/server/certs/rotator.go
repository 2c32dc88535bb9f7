// Package certs issues and rotates the serving certificate, shares it among replicas through a
// Secret, and keeps the CA bundles that kube-apiserver trusts current.
//
// The Secret holds the newest certificate and the one before it, and the bundles trust both. A
// replica changes to the newest only when it has seen it trusted for a while, so no request fails.
package certs

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"
)

const (
	bundleKey       = "ca.crt"
	previousCertKey = "previous.crt"
	previousKeyKey  = "previous.key"

	pollInterval = 2 * time.Second
	syncTimeout  = 10 * time.Second
)

// Rotator provides the serving certificate.
type Rotator struct {
	Secrets corev1client.SecretInterface
	Client  dynamic.Interface
	// Name is that of the Secret and of the two webhook configurations.
	Name     string
	Host     string
	Lifetime time.Duration

	// trusted is the bundle that every target has held since trustedSince.
	trusted      []byte
	trustedSince time.Time

	lock      sync.Mutex
	serving   pair
	listeners []dynamiccertificates.Listener
}

// Start returns once there is a certificate to serve, and goes on rotating until the context ends.
func (r *Rotator) Start(ctx context.Context) (dynamiccertificates.CertKeyContentProvider, error) {
	interval := min(pollInterval, r.Lifetime/40)
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := r.sync(ctx); err != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
			klog.ErrorS(err, "Cannot keep the serving certificate current")
		}
	}, interval)
	return provider{r}, wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) {
		cert, _ := provider{r}.CurrentCertKeyContent()
		return cert != nil, nil
	})
}

func (r *Rotator) sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	// The targets are read before the Secret, so that a write with an outdated bundle conflicts.
	targets, err := readTargets(ctx, r.Client, r.Name)
	if err != nil {
		return err
	}
	secret, err := r.Secrets.Get(ctx, r.Name, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("reading the Secret that the chart creates: %w", err)
	}
	newest := pair{secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey]}
	previous := pair{secret.Data[previousCertKey], secret.Data[previousKeyKey]}
	if newest.remaining(r.Host) < r.Lifetime/3 {
		previous = newest
		if newest, err = issue(r.Host, r.Lifetime); err != nil {
			return err
		}
		secret.Data = map[string][]byte{
			corev1.TLSCertKey: newest.cert, corev1.TLSPrivateKeyKey: newest.key,
			previousCertKey: previous.cert, previousKeyKey: previous.key,
			bundleKey: slices.Concat(newest.cert, previous.cert),
		}
		if _, err := r.Secrets.Update(ctx, secret, metav1.UpdateOptions{}); err != nil {
			return fmt.Errorf("storing a new certificate: %w", err)
		}
		klog.InfoS("Issued a serving certificate", "lifetime", r.Lifetime)
	}

	bundle := slices.Concat(newest.cert, previous.cert)
	changed, err := targets.trust(ctx, bundle)
	if changed || !bytes.Equal(bundle, r.trusted) {
		r.trusted, r.trustedSince = bundle, time.Now()
	}
	// Every kube-apiserver needs a moment to see a new bundle.
	settled := time.Since(r.trustedSince) >= min(time.Minute, r.Lifetime/10)
	if settled || previous.remaining(r.Host) <= 0 {
		r.serve(newest)
	} else {
		r.serve(previous)
	}
	return err
}

func (r *Rotator) serve(next pair) {
	r.lock.Lock()
	changed, listeners := !bytes.Equal(r.serving.cert, next.cert), r.listeners
	r.serving = next
	r.lock.Unlock()
	if changed {
		for _, listener := range listeners {
			listener.Enqueue()
		}
	}
}

// provider shows the Rotator to k8s.io/apiserver.
type provider struct{ rotator *Rotator }

func (p provider) Name() string { return "self-issued" }

func (p provider) CurrentCertKeyContent() (cert, key []byte) {
	p.rotator.lock.Lock()
	defer p.rotator.lock.Unlock()
	return p.rotator.serving.cert, p.rotator.serving.key
}

func (p provider) AddListener(listener dynamiccertificates.Listener) {
	p.rotator.lock.Lock()
	defer p.rotator.lock.Unlock()
	p.rotator.listeners = append(p.rotator.listeners, listener)
}
