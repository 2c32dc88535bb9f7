// Package admin has the commands for whoever runs the Tenants: audit, diff, who-can and move. They
// list the cluster's objects, and run the engine on those. So they work before claimcheck is installed.
package admin

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Admin is the cluster to read, and how to judge it.
type Admin struct {
	Cluster  ask.Cluster
	Options  engine.Options
	Progress ask.Progress
}

// ruleKinds are those that say what each namespace may claim.
var ruleKinds = []*kinds.Kind{kinds.Namespace, kinds.Tenant, kinds.ClaimPolicy}

// snapshot is the objects of some kinds, each in the order of their names.
type snapshot map[*kinds.Kind][]engine.Object

// read lists ruleKinds, and the other kinds, in all namespaces.
func (a *Admin) read(ctx context.Context, others ...*kinds.Kind) (snapshot, error) {
	var scopes []ask.Scope
	for _, kind := range slices.Concat(ruleKinds, others) {
		scopes = append(scopes, ask.Scope{Kind: kind})
	}
	s := snapshot{}
	if err := a.addTo(ctx, s, scopes); err != nil {
		return nil, err
	}
	if len(s[kinds.Namespace]) == 0 {
		return nil, errors.New("the state holds no Namespace; this command needs namespaces,tenants,claimpolicies,pv and the classes and claims, from all namespaces")
	}
	return s, nil
}

// addTo reads the scopes concurrently.
func (a *Admin) addTo(ctx context.Context, s snapshot, scopes []ask.Scope) error {
	lists, err := ask.All(scopes, a.Progress, func(scope ask.Scope) ([]engine.Object, error) {
		return a.Cluster.List(ctx, scope.Kind, scope.Namespace)
	})
	for i, objects := range lists {
		s[scopes[i].Kind] = append(s[scopes[i].Kind], objects...)
	}
	return err
}

// find returns nil if there is no such cluster-scoped object.
func (s snapshot) find(kind *kinds.Kind, name string) engine.Object {
	at, found := slices.BinarySearchFunc(s[kind], name, func(object engine.Object, name string) int { return strings.Compare(object.GetName(), name) })
	if !found {
		return nil
	}
	return s[kind][at]
}

// world is a snapshot that can be asked about.
type world struct {
	*engine.Engine
	reviewer ask.Reviewer
}

// worldOf takes objects that replace those of their names.
func (a *Admin) worldOf(s snapshot, replacements ...engine.Object) world {
	known := &memory.Objects{}
	for _, objects := range s {
		known.Add(objects...)
	}
	known.Add(replacements...)
	cluster := known.Over(nil)
	e := engine.New(cluster, a.Options)
	return world{e, ask.Local(claims.Responder{Engine: e, Cluster: cluster})}
}
