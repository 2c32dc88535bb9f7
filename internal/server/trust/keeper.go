// Package trust lets kube-apiserver and the replicas recognise each other. It keeps the serving
// certificate and its CA bundles, and the secret in the webhooks' paths. Replicas share both
// through one Secret.
package trust

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"

	"github.com/claimcheck/claimcheck/internal/server/controller"
)

// resyncInterval is for the rotations, and for a watch that hangs.
const resyncInterval = 5 * time.Minute

// Config says what a Keeper looks after.
type Config struct {
	Core     corev1client.CoreV1Interface
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	// Name is that of the Service, the Secret and the two webhook configurations.
	Namespace, Name string
	// CertificateLifetime is zero if someone else issues the certificate and injects its bundle.
	CertificateLifetime time.Duration
	Webhooks            bool
}

// Keeper keeps the Secret, the APIService and the webhook configurations in step.
type Keeper struct {
	Config
	// Certificate and Paths are nil if they are not kept here.
	Certificate *Certificate
	Paths       *Paths

	loop *controller.Loop[struct{}]
	// lastSecret is what a deleted Secret is restored from.
	lastSecret *corev1.Secret
	// problem is why no attempt has succeeded yet.
	problem atomic.Pointer[error]
}

// NewKeeper returns a Keeper that acts once it runs.
func NewKeeper(config Config) *Keeper {
	k := &Keeper{Config: config}
	k.problem.Store(new(errors.New("the Secret has not been read yet")))
	k.loop = controller.NewLoop("Cannot keep the certificate and the webhooks' paths current", func(ctx context.Context, _ struct{}) error {
		err := k.sync(ctx)
		if k.Ready() != nil {
			k.problem.Store(&err)
		}
		return err
	})
	if config.CertificateLifetime > 0 {
		k.Certificate = &Certificate{host: config.Name + "." + config.Namespace + ".svc", lifetime: config.CertificateLifetime}
	}
	if config.Webhooks {
		k.Paths = &Paths{changed: k.trigger}
	}
	return k
}

func (k *Keeper) trigger() { k.loop.Add(struct{}{}) }

// Start keeps everything current until the context ends. It returns once there is a certificate to
// serve. If the Secret cannot be had, that is a stand-in, so that the readiness probe can say why.
func (k *Keeper) Start(ctx context.Context) error {
	const patience = 5 * time.Second
	go k.run(ctx)
	_ = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, patience, true, func(context.Context) (bool, error) { return k.Ready() == nil, nil })
	if k.Certificate == nil {
		return nil
	}
	return k.Certificate.serveStandInIfNone()
}

func (k *Keeper) run(ctx context.Context) {
	secret := controller.Target{Resource: corev1.SchemeGroupVersion.WithResource("secrets"), Namespace: k.Namespace, Name: k.Name}
	controller.OnChange(ctx, k.Metadata, k.trigger, append(k.targets(), secret)...)
	k.trigger()
	k.loop.Run(ctx, 1)
}

// Ready says why kube-apiserver and this replica cannot recognise each other yet. A later failure
// does not count: it would take every replica out at once, while what they have still works.
func (k *Keeper) Ready() error { return *k.problem.Load() }

func (k *Keeper) sync(ctx context.Context) error {
	// The registrations are read before the Secret, so that a write of outdated values conflicts.
	registrations, err := k.readRegistrations(ctx)
	if err != nil {
		return err
	}
	secret, err := k.completeSecret(ctx)
	if err != nil {
		return err
	}
	next := resyncInterval
	if k.Certificate != nil {
		next = min(next, k.Certificate.sync(secret, registrations))
	}
	if k.Paths != nil {
		var after time.Duration
		after, err = k.Paths.sync(secret, registrations, func() (bool, error) { return k.hasEarlierReplicas(ctx) })
		next = min(next, after)
	}
	k.loop.AddAfter(struct{}{}, next)
	for _, r := range registrations {
		err = errors.Join(err, r.save(ctx))
	}
	return err
}
