// Package unblocker helps the claims that the binding guard has kept from another Tenant's volume.
// The binder would choose that volume again and again, and never ask for a new one.
package unblocker

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/client-go/util/workqueue"
	binder "k8s.io/component-helpers/storage/volume"
	translation "k8s.io/csi-translation-lib"
	"k8s.io/klog/v2"

	"github.com/claimcheck/claimcheck/internal/server/events"
	"github.com/claimcheck/claimcheck/internal/server/metrics"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

const (
	// maxQueued loses nothing: the binder comes back to every Pending claim.
	maxQueued = 10_000
	timeout   = 10 * time.Second
)

type refusal struct {
	claim  corev1.ObjectReference
	tenant string
}

// Unblocker asks for provisioning where that can work, and tells the claim's owner where it cannot.
type Unblocker struct {
	client corev1client.PersistentVolumeClaimsGetter
	state  engine.State
	events *events.Recorder
	queue  workqueue.TypedInterface[refusal]
}

// New returns an Unblocker that acts once it runs.
func New(client corev1client.PersistentVolumeClaimsGetter, state engine.State, recorder *events.Recorder) *Unblocker {
	return &Unblocker{client: client, state: state, events: recorder, queue: workqueue.NewTyped[refusal]()}
}

// Refused notes that a claim of the Tenant, which may be none, was kept from a volume. It does not block.
func (u *Unblocker) Refused(ref *corev1.ObjectReference, tenant string) {
	if ref.UID != "" && u.queue.Len() < maxQueued {
		claim := corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: ref.Namespace, Name: ref.Name, UID: ref.UID}
		u.queue.Add(refusal{claim, tenant})
	}
}

// Run works until the context ends.
func (u *Unblocker) Run(ctx context.Context) {
	context.AfterFunc(ctx, u.queue.ShutDown)
	for {
		next, closed := u.queue.Get()
		if closed {
			return
		}
		if err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return u.help(ctx, next) }); err != nil && !apierrors.IsNotFound(err) {
			klog.ErrorS(err, "Cannot ask for provisioning", "claim", klog.KRef(next.claim.Namespace, next.claim.Name))
		}
		u.queue.Done(next)
	}
}

func (u *Unblocker) help(ctx context.Context, r refusal) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	claims := u.client.PersistentVolumeClaims(r.claim.Namespace)
	claim, err := claims.Get(ctx, r.claim.Name, metav1.GetOptions{})
	if err != nil || claim.UID != r.claim.UID || claim.Status.Phase != corev1.ClaimPending || claim.Annotations[binder.AnnStorageProvisioner] != "" {
		return err
	}
	className, _ := engine.StorageClassOf(claim)
	class, err := u.state.StorageClass(ctx, className)
	if err != nil {
		return err
	}
	event := events.Event{Tenant: r.tenant, Object: r.claim}
	outcome := "provisioning"
	if provisioner := provisionerFor(claim, class); provisioner != "" {
		// Older provisioners read only the beta annotation. The binder sets both.
		patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"annotations":{%q:%[4]q,%[3]q:%[4]q}}}`,
			claim.ResourceVersion, binder.AnnStorageProvisioner, binder.AnnBetaStorageProvisioner, provisioner)
		if _, err := claims.Patch(ctx, claim.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			return err
		}
		event.Type, event.Reason = corev1.EventTypeNormal, "ProvisioningRequested"
		event.Message = "the volume that Kubernetes chose belongs to another Tenant, so a new one was requested"
	} else {
		outcome, event.Type, event.Reason = "stalled", corev1.EventTypeWarning, "BindingRefused"
		event.Message = "the volume that Kubernetes chose belongs to another Tenant, and no new one can be requested for this claim; " +
			"name another volume, or ask an administrator to reserve the Available volumes that `kubectl claimcheck audit` lists"
	}
	metrics.RefusedBindings.WithLabelValues(outcome).Inc()
	u.events.Record(event)
	return nil
}

// provisionerFor returns the provisioner that the binder would have asked, or "".
func provisionerFor(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) string {
	// Provisioners refuse a claim with a selector.
	if class == nil || claim.Spec.VolumeName != "" || claim.Spec.Selector != nil ||
		class.VolumeBindingMode != nil && *class.VolumeBindingMode != storagev1.VolumeBindingImmediate {
		return ""
	}
	if !strings.HasPrefix(class.Provisioner, "kubernetes.io/") {
		return class.Provisioner
	}
	// A built-in provisioner has either moved to a CSI driver or, like no-provisioner, cannot be asked.
	driver, _ := translation.New().GetCSINameFromInTreeName(class.Provisioner)
	return driver
}
