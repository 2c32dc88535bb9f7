package restore

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Predictor judges the items of one restore.
type Predictor struct {
	Cluster ask.Cluster
	Options
	// Subject is Velero. Without a user, it is whoever asks.
	Subject    reviewv1.Inspection
	PolicyOnly bool
	// IsUsed reports whether a restored Pod will mount a backed-up claim. Without it, all count as used.
	IsUsed func(claim engine.Object) bool

	// clearsVolumeNames is set if Velero's CSI action takes every claim's volumeName out.
	clearsVolumeNames bool
	// created is what the restore makes. Its quotas and limit ranges come only after its claims.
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
	// OfTemporaryClaim is set if what is refused is the data mover's own claim.
	OfTemporaryClaim bool
	// Err is set in place of a verdict if it cannot be told.
	Err   error
	Notes []string
	// Fix is a rule that would let the item through.
	Fix string
}

func (j *Judgement) note(format string, args ...any) {
	j.Notes = append(j.Notes, fmt.Sprintf(format, args...))
}

// plan is the creations that Velero will make for an item, as questions.
type plan struct {
	Judgement
	item Item
	// volume is the one that the restore creates for the claim, or nil.
	volume *corev1.PersistentVolume
	// mappedClass is the class that the ConfigMap gives the claim, if it gives one.
	mappedClass string
	// creation is nil if nothing is to be asked. temporary is the data mover's own claim.
	creation, temporary *ask.Pending
}

func (planned *plan) questions() []*ask.Pending {
	return slices.DeleteFunc([]*ask.Pending{planned.creation, planned.temporary}, func(q *ask.Pending) bool { return q == nil })
}

// Judge is for a restore that is under way, whose earlier items exist. It is not safe for concurrent use.
func (p *Predictor) Judge(ctx context.Context, item Item) Judgement {
	planned := p.plan(ctx, item)
	p.created = memory.Objects{}
	if planned.volume != nil {
		p.created.Add(planned.volume)
	}
	ask.Deploy{Reviewer: p.Cluster, Assume: p.Assume}.Ask(ctx, planned.questions())
	return p.conclude(ctx, planned)
}

func (p *Predictor) plan(ctx context.Context, item Item) *plan {
	object := submitted(&p.Options, item.Object)
	planned := &plan{item: item, Judgement: Judgement{Kind: kinds.Of(object).Name, Namespace: object.GetNamespace(), Name: object.GetName()}}
	if unserved, err := ask.Unserved(ctx, p.Cluster, object, false); unserved != nil || err != nil {
		planned.Decision, planned.Err = ptr.Deref(unserved, reviewv1.Decision{}), err
		return planned
	}
	existing, err := p.Cluster.Get(ctx, kinds.Of(object), object.GetNamespace(), object.GetName())
	if err != nil {
		planned.Err = fmt.Errorf("cannot tell whether it exists already: %w", err)
		return planned
	}
	if existing != nil {
		planned.Allowed, planned.Exists = true, true
		planned.note("it exists, so Velero leaves it as it is")
		return planned
	}
	claim, isStorage := object.(*corev1.PersistentVolumeClaim)
	if isStorage {
		if planned.Method, planned.volume, planned.Err = p.settleVolume(ctx, claim, item); planned.Err != nil {
			return planned
		}
		if p.clearsVolumeNames {
			claim.Spec.VolumeName = ""
		}
	}
	planned.creation = p.question(object)
	switch planned.Method {
	case methodCSISnapshot:
		planned.creation.ComingDataSource = &reviewv1.DataSource{}
	case methodDataMover:
		// The claim waits for the volume that the temporary one gets.
		planned.creation.Outlook = false
		if !p.PolicyOnly {
			planned.temporary = p.question(p.temporaryClaim(claim))
		}
	}
	return planned
}

func (p *Predictor) question(object engine.Object) *ask.Pending {
	extent := reviewv1.Extent{PolicyOnly: p.PolicyOnly, Outlook: !p.PolicyOnly}
	return &ask.Pending{Phase: kinds.Of(object).Name, Question: claims.Question{Object: object, Inspection: p.Subject, Extent: extent}}
}

// conclude needs the plan's questions answered.
func (p *Predictor) conclude(ctx context.Context, planned *plan) Judgement {
	if planned.creation == nil {
		return planned.Judgement
	}
	planned.Answer, planned.Err = planned.creation.Answer.Answer, planned.creation.Err
	if planned.Err == nil && planned.Allowed {
		planned.Err = p.addUpdate(ctx, planned)
	}
	// A refused hand-off outranks a refused temporary claim, for which there may be room later.
	if planned.Err == nil && planned.Allowed && planned.temporary != nil {
		planned.Err = p.addTemporaryClaim(ctx, planned)
	}
	if planned.Err == nil && !p.PolicyOnly {
		planned.Err = p.addMissingClasses(ctx, planned)
	}
	return planned.Judgement
}

// addUpdate judges what follows the creation: an update of managedFields for a claim that names its
// volume, or the data mover's hand-off.
func (p *Predictor) addUpdate(ctx context.Context, planned *plan) error {
	admitted, isStorage := planned.creation.Answer.Admitted.(*corev1.PersistentVolumeClaim)
	if !isStorage || admitted.Spec.VolumeName == "" && planned.Method != methodDataMover {
		return nil
	}
	created := admitted.DeepCopy()
	created.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending}
	updated := created.DeepCopy()
	q := claims.Question{Object: updated, Update: true, Old: created, Inspection: p.Subject}
	q.Assume = claims.Assumptions(&p.created, planned.Namespace, updated)
	if planned.Method == methodDataMover {
		q.Assume.Volume = p.temporaryVolume(updated)
		updated.Spec.VolumeName = q.Assume.Volume.Name
	}
	answer, err := ask.Policy(ctx, p.Cluster, q)
	if answer.Allowed {
		answer.Outlook = planned.Outlook
	}
	planned.Answer = answer.Answer
	switch {
	case err != nil || answer.Allowed:
	case planned.Method != methodDataMover:
		planned.note("admission would let the claim be created, but not the update that Velero makes next")
	default:
		planned.note("admission would refuse only the hand-off of the new volume, after all its data has been copied")
		if answer.Reason == reviewv1.ReasonVolumeNotGranted || answer.Reason == reviewv1.ReasonVolumeDeniedByRule {
			planned.Fix = p.handoffRule(answer.Tenant, planned.Namespace)
		}
	}
	return err
}

// addMissingClasses reports each class that the claim names, and that neither the cluster nor the restore
// has. No backup of namespaces brings a class, so one that a described cluster lacks counts as missing.
func (p *Predictor) addMissingClasses(ctx context.Context, planned *plan) error {
	claim := planned.creation.Answer.Admitted
	kind, names := claims.Of(claim).Classes(claim)
	for _, name := range names {
		exists, err := p.classExists(ctx, kind, name)
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
		outlook := ptr.Deref(planned.Outlook, reviewv1.Outlook{})
		volumeClaim, isStorage := claim.(*corev1.PersistentVolumeClaim)
		switch message := fmt.Sprintf("%s %.253q does not exist", kind.Name, name); {
		case exists || err != nil || outlook.Reason == reviewv1.OutlookClassNotFound:
		case outlook.Reason == reviewv1.OutlookStateIncomplete && (!isStorage || volumeClaim.Spec.VolumeName == ""):
			planned.Outlook = &reviewv1.Outlook{State: reviewv1.Stuck, Reason: reviewv1.OutlookClassNotFound, Message: message + "; have it created"}
		default:
			planned.note("%s", message)
		}
	}
	return nil
}

func (p *Predictor) classExists(ctx context.Context, kind *kinds.Kind, name string) (bool, error) {
	if kind == kinds.StorageClass && p.created.StorageClasses[name] != nil || kind == kinds.DeviceClass && p.created.DeviceClasses[name] != nil {
		return true, nil
	}
	class, err := p.Cluster.Get(ctx, kind, "", name)
	return class != nil, err
}
