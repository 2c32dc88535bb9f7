package kit

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
	"github.com/claimcheck/claimcheck/pkg/generated/clientset"
	reviewclient "github.com/claimcheck/claimcheck/pkg/generated/clientset/typed/review/v1alpha1"
)

// editors lets every Caller write claims and namespaces, and ask about itself.
const editors = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: editors}
rules:
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumeclaims/status, namespaces, namespaces/status, namespaces/finalize], verbs: ["*"]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceclaimtemplates], verbs: ["*"]}
  - {apiGroups: [review.claimcheck.dev], resources: ["*"], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: editors}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: editors}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: editors}]
`

// AllowEditors is for a cluster that this package has not started.
func (s *Scene) AllowEditors() { s.Apply(editors) }

// Allowed is the reason of a verdict that allows.
const Allowed reviewv1.Reason = ""

// Caller makes each request twice, as a review and for real, and fails the test if the two differ
// in verdict, reason, message or mutation.
type Caller struct {
	scene   *Scene
	Client  client.Client
	Reviews reviewclient.ReviewV1alpha1Interface
	// DryRun keeps the real requests from being stored.
	DryRun []string
	// ClusterDefault is the cluster's default StorageClass, if it has one.
	ClusterDefault string
}

// As returns a caller with that identity.
func (s *Scene) As(user string, groups ...string) *Caller {
	s.T.Helper()
	config := rest.CopyConfig(s.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: s.Text(user), Groups: []string{"editors"}}
	for _, group := range groups {
		config.Impersonate.Groups = append(config.Impersonate.Groups, s.Text(group))
	}
	objects, objectsErr := client.New(config, client.Options{Mapper: s.Client.RESTMapper()})
	reviews, reviewsErr := clientset.NewForConfig(config)
	Must(s.T, errors.Join(objectsErr, reviewsErr))
	return &Caller{scene: s, Client: objects, Reviews: reviews.ReviewV1alpha1()}
}

// Outcome is the verdict that review and admission agreed on.
type Outcome struct {
	reviewv1.Verdict
	Classes []reviewv1.ClassVerdict
	Mutated bool
	scene   *Scene
}

// Is fails the test unless the verdict has the reason.
func (o Outcome) Is(reason reviewv1.Reason) Outcome {
	o.scene.T.Helper()
	if o.Reason != reason || o.Allowed != (reason == Allowed) {
		o.scene.T.Errorf("got allowed=%v, reason %q (%s); want reason %q", o.Allowed, o.Reason, o.Message, reason)
	}
	return o
}

// Review asks about a claim or template, without the real request.
func (c *Caller) Review(object engine.Object) (Outcome, engine.Object, error) {
	ctx, outcome := c.scene.T.Context(), Outcome{scene: c.scene}
	if claim, ok := object.(*corev1.PersistentVolumeClaim); ok {
		return c.reviewStorage(reviewv1.StorageAccessReviewSpec{Claim: claim})
	}
	review := &reviewv1.DeviceClassReview{}
	review.Spec.Claim, _ = object.(*resourcev1.ResourceClaim)
	review.Spec.Template, _ = object.(*resourcev1.ResourceClaimTemplate)
	review, err := c.Reviews.DeviceClassReviews(object.GetNamespace()).Create(ctx, review, metav1.CreateOptions{})
	outcome.Verdict, outcome.Classes = review.Status.Verdict, review.Status.Classes
	switch {
	case review.Status.Claim != nil:
		object, outcome.Mutated = review.Status.Claim, true
	case review.Status.Template != nil:
		object, outcome.Mutated = review.Status.Template, true
	}
	return outcome, object, err
}

func (c *Caller) reviewStorage(spec reviewv1.StorageAccessReviewSpec) (Outcome, engine.Object, error) {
	review, err := c.Reviews.StorageAccessReviews(spec.Claim.Namespace).Create(c.scene.T.Context(), &reviewv1.StorageAccessReview{Spec: spec}, metav1.CreateOptions{})
	if review.Status.Claim != nil {
		return Outcome{Verdict: review.Status.Verdict, Mutated: true, scene: c.scene}, review.Status.Claim, err
	}
	unchanged := spec.Claim.DeepCopy()
	if _, has := engine.StorageClassOf(unchanged); !has && c.ClusterDefault != "" && spec.OldClaim == nil {
		unchanged.Spec.StorageClassName = &c.ClusterDefault
	}
	return Outcome{Verdict: review.Status.Verdict, scene: c.scene}, unchanged, err
}

// Await waits until reviews of the object give the reason: until a change has reached the caches.
func (c *Caller) Await(object engine.Object, reason reviewv1.Reason) {
	c.scene.T.Helper()
	Eventually(c.scene.T, func() error {
		outcome, _, err := c.Review(object)
		if err == nil && outcome.Reason != reason {
			return fmt.Errorf("the reason is still %q: %s", outcome.Reason, outcome.Message)
		}
		return err
	})
}

// Create asks and creates. If the request is allowed, the object becomes the stored one.
func (c *Caller) Create(object engine.Object) Outcome {
	t := c.scene.T
	t.Helper()
	outcome, predicted, err := c.Review(object)
	Must(t, err)
	predicted = predicted.DeepCopyObject().(engine.Object)
	// A client takes the kind out of what it decodes.
	kind := object.GetObjectKind().GroupVersionKind()
	err = InOwnVersion(object, func(sent client.Object) error {
		return c.Client.Create(t.Context(), sent, &client.CreateOptions{DryRun: c.DryRun})
	})
	object.GetObjectKind().SetGroupVersionKind(kind)
	c.compare(outcome, predicted, object, err)
	return outcome
}

// Update asks about a change to a stored claim, and patches it.
func (c *Caller) Update(old *corev1.PersistentVolumeClaim, change func(*corev1.PersistentVolumeClaim)) Outcome {
	t := c.scene.T
	t.Helper()
	claim := old.DeepCopy()
	change(claim)
	outcome, predicted, err := c.reviewStorage(reviewv1.StorageAccessReviewSpec{Claim: claim, OldClaim: old, Operation: admissionv1.Update})
	Must(t, err)
	c.compare(outcome, predicted, claim, c.Client.Patch(t.Context(), claim, client.MergeFrom(old), &client.PatchOptions{DryRun: c.DryRun}))
	return outcome
}

// Bind is the Update that sets spec.volumeName.
func (c *Caller) Bind(claim *corev1.PersistentVolumeClaim, volume string) Outcome {
	c.scene.T.Helper()
	return c.Update(claim, func(claim *corev1.PersistentVolumeClaim) { claim.Spec.VolumeName = c.scene.Text(volume) })
}

func (c *Caller) compare(outcome Outcome, predicted, stored engine.Object, err error) {
	t := c.scene.T
	t.Helper()
	// Kubernetes refuses a request without a class before it asks any validating webhook.
	classless := slices.ContainsFunc(outcome.Classes, func(c reviewv1.ClassVerdict) bool { return c.Name == "" })
	if apierrors.IsInvalid(err) && classless && (!outcome.Allowed || outcome.Tenant == "") {
		return
	}
	admitted, err := DecisionOf(err)
	Must(t, err)
	if reviewed := outcome.Decision; admitted != (reviewv1.Decision{Allowed: reviewed.Allowed, Reason: reviewed.Reason, Message: reviewed.Message}) {
		t.Fatalf("review and admission disagree on %s/%s:\n   review: %+v\nadmission: %+v", stored.GetNamespace(), stored.GetName(), reviewed, admitted)
	}
	if diff := cmp.Diff(policyFields(predicted, outcome.Mutated), policyFields(stored, outcome.Mutated), cmpopts.EquateEmpty()); admitted.Allowed && diff != "" {
		t.Fatalf("the stored object is not the predicted one (-predicted +stored):\n%s", diff)
	}
}

type fields struct {
	Storage corev1.PersistentVolumeClaimSpec
	Devices []resourcev1.DeviceRequest
	Classes []string
}

// policyFields are the whole spec where the review gave one, and else what admission could change.
func policyFields(object engine.Object, whole bool) (f fields) {
	claim, isStorage := object.(*corev1.PersistentVolumeClaim)
	switch {
	case isStorage && whole:
		f.Storage = claim.Spec
	case isStorage:
		f.Storage.Selector, f.Storage.StorageClassName = claim.Spec.Selector, claim.Spec.StorageClassName
	case whole:
		f.Devices = engine.DeviceRequests(object)
	default:
		for reference := range engine.References(object) {
			f.Classes = append(f.Classes, *reference.Class)
		}
	}
	return f
}

// DecisionOf reads claimcheck's verdict from the result of a real request. Any other error is passed on.
func DecisionOf(err error) (reviewv1.Decision, error) {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || refusal.ErrStatus.Code != http.StatusForbidden {
		return reviewv1.Decision{Allowed: err == nil}, err
	}
	_, message, found := strings.Cut(refusal.ErrStatus.Message, `.claimcheck.dev" denied the request: `)
	if !found {
		return reviewv1.Decision{}, err
	}
	return reviewv1.Decision{Reason: reviewv1.Reason(refusal.ErrStatus.Reason), Message: message}, nil
}

// Refused fails the test unless claimcheck refused the real request for the reason.
func (s *Scene) Refused(err error, reason reviewv1.Reason) string {
	s.T.Helper()
	decision, err := DecisionOf(err)
	Must(s.T, err)
	Outcome{Verdict: reviewv1.Verdict{Decision: decision}, scene: s}.Is(reason)
	return decision.Message
}
