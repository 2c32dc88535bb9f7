package tenant

import (
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"
)

func (s *Spec) parseOwners(spec *entries, encodedStatus json.RawMessage) {
	statusPath := field.NewPath("status")
	var status map[string]json.RawMessage
	statusFaults := decodeStrict(encodedStatus, &status, statusPath)
	for key := range status {
		if key != keyOwners && strings.EqualFold(key, keyOwners) {
			statusFaults = append(statusFaults, field.Forbidden(statusPath.Child(key), "unknown field"))
		}
	}
	named, namedFaults := decodeOwners(spec.values[keyOwners], specPath.Child(keyOwners))
	found, foundFaults := decodeOwners(status[keyOwners], statusPath.Child(keyOwners))
	s.Owners = slices.Concat(named, found)
	s.OwnerFaults = slices.Concat(spec.faultsOf(keyOwners), namedFaults, statusFaults, foundFaults)
}

// decodeOwners reads the owners of a spec or a status. It demands no more than the CRD does, since
// the webhook is not called for a change of owners.
func decodeOwners(data json.RawMessage, path *field.Path) (owners []Subject, faults field.ErrorList) {
	var entries []struct {
		Kind *string `json:"kind"`
		Name *string `json:"name"`
	}
	if !absent(data) {
		faults = malformed(kjson.UnmarshalCaseSensitivePreserveInts(data, &entries), path)
	}
	for i, entry := range entries {
		if entry.Kind == nil || entry.Name == nil {
			faults = append(faults, field.Required(path.Index(i), "kind and name"))
		} else {
			owners = append(owners, Subject{*entry.Kind, *entry.Name})
		}
	}
	return owners, faults
}

// WithSpec returns a shallow copy as it will be once the spec is saved. Capsule copies the spec's
// owners into the status, so those who leave the one leave the other.
func (t *Tenant) WithSpec(spec json.RawMessage) *Tenant {
	edited := *t
	edited.Spec = spec
	var status map[string]json.RawMessage
	var listed []json.RawMessage
	if json.Unmarshal(t.Status, &status) != nil || json.Unmarshal(status[keyOwners], &listed) != nil {
		return &edited
	}
	before, after := Parse(&Tenant{Spec: t.Spec}).Owners, Parse(&Tenant{Spec: spec}).Owners
	listed = slices.DeleteFunc(listed, func(entry json.RawMessage) bool {
		var owner Subject
		return json.Unmarshal(entry, &owner) == nil && slices.Contains(before, owner) && !slices.Contains(after, owner)
	})
	// What was just decoded can be encoded.
	status[keyOwners], _ = json.Marshal(listed)
	edited.Status, _ = json.Marshal(status)
	return &edited
}
