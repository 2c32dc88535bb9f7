// Package claims describes each kind of claim, and each kind of review, once. The server and both
// plugins go by these descriptions.
package claims

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/claimcheck/claimcheck/internal/forecast/admission"
	"github.com/claimcheck/claimcheck/internal/forecast/outlook"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Kind describes one kind of claim. Its methods take objects of that kind.
type Kind interface {
	// API is the kind's names and versions.
	API() *kinds.Kind
	// Judge is its policy.
	Judge() engine.Judge
	// Stages are the webhooks that judge its creation or its update.
	Stages(update bool) engine.Stage
	// IsSentForMutation is the matchCondition of its mutating webhook, whose refusals come before Kubernetes' own.
	IsSentForMutation(*engine.ClaimRequest) bool
	// Admission is what Kubernetes itself demands of it.
	Admission() admission.Rules
	// Outlook hands the admitted claim what it needs from the stock.
	Outlook(ctx context.Context, stock *outlook.Stock, admitted engine.Object, q *Question) (outlook.Outlook, error)
	// Review is the kind of review that asks about it.
	Review() SingleReview

	// Submit replaces the request's objects with copies as the first webhook would see them.
	Submit(context.Context, engine.State, *engine.ClaimRequest) error
	// Changes lists what admission has set in the claim.
	Changes(submitted, admitted engine.Object) []Change
	// Classes returns the kind of class that it names, and their names.
	Classes(engine.Object) (*kinds.Kind, []string)
	// Assume adds those of the objects that can bear on the claim's verdict.
	Assume(claim engine.Object, from *memory.Objects, into *reviewv1.Assumptions)

	// MustBeReplaced reports whether the manifest asks for a class or volume that no update can give.
	MustBeReplaced(written, stored engine.Object) bool
	// Apply returns the update that applying the manifest makes.
	Apply(written, stored engine.Object) (engine.Object, error)
	// AsCreated returns a stored claim as it was created, and the controller that makes such claims for Pods.
	AsCreated(stored engine.Object) (claim engine.Object, controller string)
	// Offspring returns the claim that a controller makes from this one, or nil.
	Offspring(admitted engine.Object) (claim engine.Object, controller string)
}

// Change is one value that admission sets.
type Change struct {
	// Path leads to the value, a key or an index at a time.
	Path []string
	// Value is what stands there in JSON.
	Value any
	// Managed leads to the field that server-side apply treats as a whole, and that holds the value.
	Managed []string
	// Text says it for people.
	Text string
}

var (
	all    = []Kind{volumeClaim{}, resourceClaim{}, resourceClaimTemplate{}}
	byType = map[reflect.Type]Kind{}
)

// init keeps a program from starting with a kind of claim that has no description.
func init() {
	for _, kind := range all {
		byType[reflect.TypeOf(kind.API().New())] = kind
	}
	for _, kind := range kinds.WithRole(kinds.Claim) {
		if Of(kind.New()) == nil {
			panic(fmt.Sprintf("the claim kind %s has no description in package claims", kind.Name))
		}
	}
}

// All returns every kind of claim.
func All() []Kind { return all }

// Of returns nil for an object that is no claim.
func Of(object runtime.Object) Kind { return byType[reflect.TypeOf(object)] }

// Assumptions returns those of the objects that can bear on the admission of a namespace's claims.
func Assumptions(from *memory.Objects, namespace string, asked ...engine.Object) *reviewv1.Assumptions {
	assume := &reviewv1.Assumptions{}
	if written := from.Namespaces[namespace]; written != nil {
		assume.NamespaceLabels, assume.NamespaceAnnotations = written.Labels, written.Annotations
	}
	for _, quota := range from.Quotas[namespace] {
		assume.ResourceQuotas = append(assume.ResourceQuotas, *quota)
	}
	for _, limitRange := range from.LimitRanges[namespace] {
		assume.LimitRanges = append(assume.LimitRanges, *limitRange)
	}
	for _, policy := range from.ClaimPolicies {
		encoded, _ := json.Marshal(policy.Object) // It has been decoded from JSON.
		assume.ClaimPolicies = append(assume.ClaimPolicies, runtime.RawExtension{Raw: encoded})
	}
	for _, claim := range asked {
		Of(claim).Assume(claim, from, assume)
	}
	return assume
}
