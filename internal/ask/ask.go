// Package ask puts questions to a cluster: a real one through its API, or one described in files
// through the same engine.
package ask

import (
	"cmp"
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Reviewer answers reviews. It is safe for concurrent use.
type Reviewer interface {
	Storage(context.Context, *reviewv1.StorageAccessReview) (reviewv1.StorageAccessReviewStatus, error)
	Devices(context.Context, *reviewv1.DeviceClassReview) (reviewv1.DeviceClassReviewStatus, error)
}

// Cluster can also be read. Callers must not change the objects that it returns.
type Cluster interface {
	Reviewer
	// MayInspect reports whether questions may name a subject, assume and trace.
	MayInspect(context.Context) (bool, error)
	// Get returns nil if there is no such object.
	Get(ctx context.Context, kind *manifest.Kind, namespace, name string) (engine.Object, error)
	// List takes "" for all namespaces, and returns objects in the order of their names.
	List(ctx context.Context, kind *manifest.Kind, namespace string) ([]engine.Object, error)
}

// Scope is a kind in one namespace, or in all for "".
type Scope struct {
	Kind      *manifest.Kind
	Namespace string
}

// Question is a request for any kind of claim.
type Question struct {
	// Object is a PersistentVolumeClaim, ResourceClaim or ResourceClaimTemplate, with its namespace.
	Object engine.Object
	// Update is for a PersistentVolumeClaim only, and Old is optional even then.
	Update bool
	Old    *corev1.PersistentVolumeClaim
	reviewv1.Inspection
}

// Answer is the verdict on a Question.
type Answer struct {
	reviewv1.Verdict
	Classes []reviewv1.ClassVerdict
	// Admitted is the object as admission would leave it.
	Admitted engine.Object
}

// Review asks the kind of review that fits the object. Groups without a user stand for any member.
func Review(ctx context.Context, cluster Reviewer, q Question) (Answer, error) {
	if len(q.Groups) > 0 {
		q.User = cmp.Or(q.User, anyone.Username)
	}
	answer, meta := Answer{Admitted: q.Object}, metav1.ObjectMeta{Namespace: q.Object.GetNamespace()}
	if claim, ok := q.Object.(*corev1.PersistentVolumeClaim); ok {
		review := &reviewv1.StorageAccessReview{ObjectMeta: meta, Spec: reviewv1.StorageAccessReviewSpec{Claim: claim, OldClaim: q.Old, Inspection: q.Inspection}}
		if q.Update {
			review.Spec.Operation = admissionv1.Update
		}
		status, err := cluster.Storage(ctx, review)
		if answer.Verdict = status.Verdict; status.Claim != nil {
			answer.Admitted = status.Claim
		}
		return answer, err
	}
	review := &reviewv1.DeviceClassReview{ObjectMeta: meta, Spec: reviewv1.DeviceClassReviewSpec{Inspection: q.Inspection}}
	review.Spec.Claim, _ = q.Object.(*resourcev1.ResourceClaim)
	review.Spec.Template, _ = q.Object.(*resourcev1.ResourceClaimTemplate)
	status, err := cluster.Devices(ctx, review)
	answer.Verdict, answer.Classes = status.Verdict, status.Classes
	if status.Claim != nil {
		answer.Admitted = status.Claim
	} else if status.Template != nil {
		answer.Admitted = status.Template
	}
	return answer, err
}
