// Package makers forecasts the claims of custom kinds, from a table in which CEL says what each
// operator makes of its objects.
package makers

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Type is that of a Maker's document.
var Type = metav1.TypeMeta{APIVersion: "claimcheck.dev/v1alpha1", Kind: "ClaimMaker"}

// Maker is an entry of the table. docs/claim-makers.md describes its fields.
type Maker struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     Spec              `json:"spec"`
	Tests    []Test            `json:"tests,omitempty"`
}

// Spec says what one operator makes of some kinds.
type Spec struct {
	Kinds []Kind `json:"kinds,omitempty"`
	// Creator is the user that creates the Claims.
	Creator string `json:"creator,omitempty"`
	// MatchCondition spares calls of the warning webhook. Only the chart reads it.
	MatchCondition string `json:"matchCondition,omitempty"`

	Variables  []Variable `json:"variables,omitempty"`
	Claims     []Entry    `json:"claims,omitempty"`
	Pods       []Entry    `json:"pods,omitempty"`
	Unforeseen []Remark   `json:"unforeseen,omitempty"`
}

// Kind is a kind of custom resource.
type Kind struct {
	Group         string   `json:"group"`
	Kind          string   `json:"kind"`
	Resource      string   `json:"resource"`
	Versions      []string `json:"versions"`
	ClusterScoped bool     `json:"clusterScoped,omitempty"`
}

// Expression is CEL.
type Expression string

// Variable has either an Expression or a Reference.
type Variable struct {
	Name       string     `json:"name"`
	Expression Expression `json:"expression,omitempty"`
	Reference  *Reference `json:"reference,omitempty"`
}

// Reference names another object: of the same group, or one of Kubernetes' own workloads. An empty name is none.
type Reference struct {
	Kind Expression `json:"kind"`
	Name Expression `json:"name"`
}

// Entry describes alike claims, or alike Pods.
type Entry struct {
	// ForEach gives a list. The entry counts once for each item.
	ForEach  Expression `json:"forEach,omitempty"`
	When     Expression `json:"when,omitempty"`
	Name     Expression `json:"name"`
	Replicas Expression `json:"replicas,omitempty"`
	// Fields are by dotted path. A longer path is set over a shorter one.
	Fields map[string]Expression `json:"fields"`
	Notes  []Remark              `json:"notes,omitempty"`

	// These two are for claims, and set the fields of workload.Claim.
	Resized Expression `json:"resized,omitempty"`
	Partial Expression `json:"partial,omitempty"`
}

// Remark is something to tell the user.
type Remark struct {
	When    Expression `json:"when,omitempty"`
	Message string     `json:"message"`
}
