// Package policytest runs a policy's own unit tests.
package policytest

import (
	"cmp"
	"encoding/json"
	"errors"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

var suiteType = metav1.TypeMeta{APIVersion: "claimcheck.dev/v1alpha1", Kind: "PolicyTest"}

// suite is a PolicyTest. The other documents of its file are state too.
type suite struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	// State are files and folders, relative to the suite's own.
	State []string   `json:"state"`
	Cases []testCase `json:"cases"`
}

type testCase struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// Claim is a PersistentVolumeClaim, unless its kind says otherwise.
	Claim json.RawMessage `json:"claim"`
	// ClassNames stands for a ResourceClaim that requests each.
	ClassNames []string                      `json:"classNames"`
	Operation  admissionv1.Operation         `json:"operation"`
	OldClaim   *corev1.PersistentVolumeClaim `json:"oldClaim"`
	reviewv1.Inspection
	Expect expectation `json:"expect"`
}

func (c *testCase) question() (claims.Question, error) {
	q := claims.Question{Update: c.Operation == admissionv1.Update, Inspection: c.Inspection}
	if c.OldClaim != nil {
		q.Old = c.OldClaim
	}
	switch {
	case c.Expect.Allowed == nil && c.Expect.Reason == "":
		return q, errors.New("expect needs allowed or reason")
	case c.Expect.Allowed != nil && *c.Expect.Allowed && c.Expect.Reason != "":
		return q, errors.New("expect has a reason, but only a denial gives one")
	case c.Expect.Sets != nil && (c.Expect.Allowed == nil || !*c.Expect.Allowed):
		return q, errors.New("expect has sets, but only an allowed claim is stored")
	case c.Operation != "" && c.Operation != admissionv1.Create && !q.Update:
		return q, errors.New("operation must be CREATE or UPDATE")
	case (c.Claim == nil) == (c.ClassNames == nil):
		return q, errors.New("a case needs exactly one of claim and classNames")
	case c.Claim == nil:
		q.Object = claims.ForDeviceClasses(c.ClassNames...)
	default:
		var err error
		if q.Object, err = manifest.DecodeClaim(c.Claim); err != nil {
			return q, err
		}
	}
	if claims.Of(q.Object).API() != kinds.PersistentVolumeClaim && (q.Update || q.Old != nil) {
		return q, errors.New("only updates of a PersistentVolumeClaim are judged")
	}
	q.Object.SetNamespace(cmp.Or(c.Namespace, q.Object.GetNamespace(), metav1.NamespaceDefault))
	q.Trace = true
	return q, nil
}
