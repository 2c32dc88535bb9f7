package webhook

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/server/jsonpatch"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

func (w *webhooks) claim(ctx context.Context, s stage, r *request) (answer, error) {
	kind := claims.Of(r.Object)
	result, err := w.Engine.Claim(ctx, kind.Judge(), s.runs, engine.ClaimRequest{
		Request: engine.Request{Operation: r.Operation, Namespace: r.Namespace, SubResource: r.SubResource, User: r.UserInfo, DryRun: r.DryRun},
		Object:  r.Object, Old: r.OldObject,
		ClassFilledIn: s.runs != engine.Validate && classFilledIn(r.Object),
	})
	if err != nil {
		return answer{}, err
	}
	a := answer{Verdict: result.Verdict, warnings: result.Warnings}
	if result.Mutated != nil {
		a.patch = patchFor(r.Object, kind.Changes(r.Object, result.Mutated))
	}
	if s.runs == engine.Validate {
		w.tellHolder(ctx, s, r, &result.Verdict)
	}
	return a, nil
}

// classFilledIn tells the cluster's default from the caller's choice: kube-apiserver records the
// caller's fields before it fills in the default.
func classFilledIn(claim engine.Object) bool {
	managers := claim.GetManagedFields()
	return len(managers) > 0 && !slices.ContainsFunc(managers, func(manager metav1.ManagedFieldsEntry) bool {
		return manages(manager, []string{"spec", "storageClassName"})
	})
}

// patchFor makes the changes, and takes the changed fields from their managers. Otherwise a later
// server-side apply of the same manifest would conflict with a value that its owner never wrote.
func patchFor(claim engine.Object, changes []claims.Change) (patch []jsonpatch.Operation) {
	for _, change := range changes {
		patch = append(patch, jsonpatch.Add(jsonpatch.Pointer(change.Path...), change.Value))
		for i, manager := range claim.GetManagedFields() {
			if !manages(manager, change.Managed) {
				continue
			}
			release := jsonpatch.Remove(jsonpatch.Pointer("metadata", "managedFields", strconv.Itoa(i), "fieldsV1") + "/f:" + strings.Join(change.Managed, "/f:"))
			if !slices.ContainsFunc(patch, func(earlier jsonpatch.Operation) bool { return earlier.Path == release.Path }) {
				patch = append(patch, release)
			}
		}
	}
	return patch
}

func manages(manager metav1.ManagedFieldsEntry, path []string) bool {
	if manager.FieldsV1 == nil {
		return false
	}
	fields := jsontext.Value(manager.FieldsV1.GetRawBytes())
	for _, key := range path {
		var children map[string]jsontext.Value
		if json.Unmarshal(fields, &children) != nil {
			return false
		}
		fields = children["f:"+key]
	}
	return fields != nil
}
