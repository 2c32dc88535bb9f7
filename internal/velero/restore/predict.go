package restore

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	"github.com/claimcheck/claimcheck/internal/velero/backup"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// The ways in which a claim gets its volume back.
const (
	methodUnbound        = "unbound"
	methodReprovisioned  = "re-provisioned"
	methodRetained       = "retained volume"
	methodExisting       = "existing volume"
	methodNativeSnapshot = "native snapshot"
	methodFileSystem     = "file-system backup"
	methodCSISnapshot    = "CSI snapshot"
	methodDataMover      = "data mover"
)

// Predictor judges the items of one restore.
type Predictor struct {
	Cluster ask.Cluster
	Options
	// Subject is Velero. Without a user, it is whoever asks.
	Subject reviewv1.Inspection
	// created are the namespaces and classes that the restore will have made by then.
	created memory.Objects
}

// Judgement is what will become of one item.
type Judgement struct {
	Kind, Namespace, Name string
	// Method is how the claim's volume comes back.
	Method string
	claims.Answer
	// Exists is set for an item that Velero will leave as it is, and that is therefore not judged.
	Exists bool
	// Err is set in place of a verdict if it cannot be told.
	Err   error
	Notes []string
	// Fix is a rule that would let the item through.
	Fix string
}

func (j *Judgement) note(text string) { j.Notes = append(j.Notes, text) }

// Judge asks about each request that Velero will make for the item, up to the first denial.
func (p *Predictor) Judge(ctx context.Context, item Item) Judgement {
	object := submitted(&p.Options, item.Object)
	result := Judgement{Kind: kinds.Of(object).Name, Namespace: object.GetNamespace(), Name: object.GetName()}
	answer, err := p.judge(ctx, object, item, &result)
	result.Err = err
	if err == nil {
		result.Answer = answer.Answer
	}
	return result
}

func (p *Predictor) judge(ctx context.Context, object engine.Object, item Item, result *Judgement) (answer ask.Answer, _ error) {
	existing, err := p.Cluster.Get(ctx, kinds.Of(object), object.GetNamespace(), object.GetName())
	if err != nil {
		return answer, fmt.Errorf("cannot tell whether it exists already: %w", err)
	}
	if existing != nil {
		answer.Allowed, result.Exists = true, true
		result.note("it exists, so Velero leaves it as it is")
		return answer, nil
	}
	q := claims.Question{Object: object, Inspection: p.Subject}
	q.Assume = claims.Assumptions(&p.created, object.GetNamespace(), object)
	// Only a volume takes Velero more than one request.
	claim, isStorage := object.(*corev1.PersistentVolumeClaim)
	if !isStorage {
		return ask.Policy(ctx, p.Cluster, q)
	}

	if result.Method, q.Assume.Volume, err = p.settleVolume(ctx, claim, item); err != nil {
		return answer, err
	}
	answer, err = ask.Policy(ctx, p.Cluster, q)
	if err != nil || !answer.Allowed || claim.Spec.VolumeName == "" && result.Method != methodDataMover {
		return answer, err
	}
	if err := p.noteIfItCannotBind(ctx, claim, q.Assume.Volume, answer.Tenant, result); err != nil {
		return answer, err
	}

	// An update follows: of managedFields for a claim that names its volume, or the data mover's hand-off.
	created := answer.Admitted.DeepCopyObject().(*corev1.PersistentVolumeClaim)
	created.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending}
	updated := created.DeepCopy()
	q.Update, q.Old, q.Object = true, created, updated
	if result.Method == methodDataMover {
		q.Assume.Volume = p.temporaryVolume(updated)
		updated.Spec.VolumeName = q.Assume.Volume.Name
	}
	answer, err = ask.Policy(ctx, p.Cluster, q)
	switch {
	case err != nil || answer.Allowed:
	case result.Method != methodDataMover:
		result.note("admission would let the claim be created, but not the update that Velero makes next")
	default:
		result.note("admission would refuse only the hand-off of the new volume, after all its data has been copied")
		if answer.Reason == reviewv1.ReasonVolumeNotGranted || answer.Reason == reviewv1.ReasonVolumeDeniedByRule {
			result.Fix = p.handoffRule(answer.Tenant, claim.Namespace)
		}
	}
	return answer, err
}

// noteIfItCannotBind is for the claims that are admitted, and then stay Pending.
func (p *Predictor) noteIfItCannotBind(ctx context.Context, claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume, tenantName string, result *Judgement) error {
	if volume == nil {
		live, err := p.Cluster.Get(ctx, kinds.PersistentVolume, "", claim.Spec.VolumeName)
		if live == nil {
			return err
		}
		volume = live.(*corev1.PersistentVolume)
	}
	if ref := engine.WithoutHold(volume).Spec.ClaimRef; ref != nil && !engine.IsReservedFor(volume, claim) {
		result.note("it will stay Pending: its volume is held for an earlier or another claim, until an administrator resets spec.claimRef")
	} else if tenantName == "" && metav1.HasLabel(volume.ObjectMeta, tenant.Label) {
		result.note("it will stay Pending: the binding guard keeps a Tenant's volume from a namespace outside all Tenants, until an administrator removes its label")
	}
	return nil
}

// settleVolume does to spec.volumeName what Velero does after all plugins. It returns the method,
// and the volume if the restore creates one before the claim.
func (p *Predictor) settleVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim, item Item) (string, *corev1.PersistentVolume, error) {
	spec := &claim.Spec
	clearing := func(method string) (string, *corev1.PersistentVolume, error) {
		spec.VolumeName = ""
		return method, nil, nil
	}
	switch {
	case spec.VolumeName == "" && spec.Selector != nil && spec.Selector.MatchLabels[dataMoverLabel] != "":
		return methodDataMover, nil, nil
	case spec.VolumeName == "" && item.BackupMethod != backup.CSISnapshot:
		return methodUnbound, nil, nil
	case spec.VolumeName != "" && (item.Volume == nil || !p.RestoresVolumes()):
		return methodExisting, nil, nil
	case item.BackupMethod == backup.CSISnapshot:
		return clearing(methodCSISnapshot)
	case item.BackupMethod == backup.PodVolumeBackup:
		return clearing(methodFileSystem)
	case item.BackupMethod != backup.NativeSnapshot && item.Volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete:
		return clearing(methodReprovisioned)
	}

	live, err := p.Cluster.Get(ctx, kinds.PersistentVolume, "", spec.VolumeName)
	if err != nil {
		return "", nil, err
	}
	volume, method := submitted(&p.Options, item.Volume), methodRetained
	ref, mapped := volume.Spec.ClaimRef, false
	if ref != nil {
		_, mapped = p.NamespaceMapping[ref.Namespace]
		ref.Namespace, ref.UID, ref.ResourceVersion = p.Target(ref.Namespace), "", ""
	}
	if item.BackupMethod == backup.NativeSnapshot {
		method = methodNativeSnapshot
	}
	switch {
	case live == nil:
	case method == methodNativeSnapshot && mapped:
		volume.Name, spec.VolumeName = "velero-clone-xxxxx", "velero-clone-xxxxx"
	default:
		return methodExisting, nil, nil
	}
	return method, volume, nil
}

// temporaryVolume is the data mover's volume at the hand-off: unlabelled, and still naming the
// temporary claim, which has been deleted.
func (p *Predictor) temporaryVolume(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	class, _ := engine.StorageClassOf(claim)
	return &corev1.PersistentVolume{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: kinds.PersistentVolume.Name},
		ObjectMeta: metav1.ObjectMeta{Name: "pvc-xxxxx"},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName: class, Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode,
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimRetain,
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: kinds.PersistentVolumeClaim.Name, Namespace: p.VeleroNamespace, Name: engine.GeneratedName(p.Name + "-"), UID: "xxxxx",
			},
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeReleased},
	}
}
