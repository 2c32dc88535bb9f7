package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	kjson "sigs.k8s.io/json"

	"github.com/claimcheck/claimcheck/internal/forecast/makers"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/apis/bounds"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// known returns the document's kind, or nil for one that claimcheck passes over. It refuses what
// may be a slip for a kind that matters.
func (d *Document) known() (*kinds.Kind, error) {
	kind, group := kinds.Named(d.Kind), d.GroupVersionKind().Group
	if kind != nil && kind.Role == kinds.Installation {
		return nil, nil
	}
	if kind != nil && slices.Contains(kind.APIVersions, d.APIVersion) {
		return kind, nil
	}
	for _, near := range kinds.WithRole(kinds.State, kinds.Claim, kinds.Workload) {
		// A custom group may have a Job or a Tenant of its own.
		if !strings.EqualFold(near.Name, d.Kind) || near.Role != kinds.Claim && d.IsCustom() && !strings.HasSuffix(near.Best().Group, group) {
			continue
		}
		if kind == nil {
			return nil, d.problemAt("kind", fmt.Sprintf("unknown kind %q; use %s", d.Kind, near.Name))
		}
		return nil, d.problemAt("apiVersion", fmt.Sprintf("unknown apiVersion %q for a %s; use %s", d.APIVersion, d.Kind, strings.Join(kind.APIVersions, " or ")))
	}
	if group == tenant.PolicyGroupVersion.Group {
		return nil, d.problemAt("kind", fmt.Sprintf("%s has no kind %q; use %s", group, d.Kind, tenant.PolicyKind))
	}
	if makesClaims(d.APIVersion) && !scheme.Scheme.Recognizes(d.GroupVersionKind()) && d.Kind != "List" && d.Kind != "Template" {
		return nil, d.problemAt("kind", fmt.Sprintf("%s has no kind %q", d.APIVersion, d.Kind))
	}
	return nil, nil
}

// makesClaims reports whether the API version has a kind of claim or of workload.
func makesClaims(apiVersion string) bool {
	return slices.ContainsFunc(kinds.WithRole(kinds.Claim, kinds.Workload), func(kind *kinds.Kind) bool { return slices.Contains(kind.APIVersions, apiVersion) })
}

// IsCustom reports whether the document's group is not one of Kubernetes' own.
func (d *Document) IsCustom() bool { return kinds.IsCustomGroup(d.GroupVersionKind().Group) }

// Object decodes a document of the kind.
func (d *Document) Object(kind *kinds.Kind) (engine.Object, Problems) {
	object := kind.New()
	// Of a CapsuleConfiguration and a VolumeSnapshot, only a part is declared.
	problems := d.decode(object, kind != kinds.CapsuleConfiguration && kind != kinds.VolumeSnapshot)
	object.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(d.APIVersion, d.Kind))
	object.SetManagedFields(nil)
	_, isCustom := object.(*kinds.Custom)
	if len(problems) == 0 && !isCustom && object.GetName() == "" && (kind.Role == kinds.State || object.GetGenerateName() == "") {
		problems = Problems{d.problemAt("metadata", fmt.Sprintf("the %s has no metadata.name", d.Kind))}
	}
	return object, problems
}

// Decode refuses unknown fields: a misspelt one would be judged as if it were absent.
func (d *Document) Decode(into any) Problems { return d.decode(into, true) }

func (d *Document) decode(into any, strict bool) (problems Problems) {
	if d.repeatedKey != nil {
		return Problems{*d.repeatedKey}
	}
	newTarget := func() any { return reflect.New(reflect.TypeOf(into).Elem()).Interface() }
	if costly, ok := errors.AsType[*bounds.QuantityError](bounds.CheckQuantities(d.JSON, newTarget)); ok {
		return Problems{d.problemAt(costly.Path, costly.Error())}
	}
	faults, err := kjson.UnmarshalStrict(d.JSON, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Problems{d.problemAt(mismatch.Field, fmt.Sprintf("%s: found %s, expected %s", mismatch.Field, mismatch.Value, mismatch.Type.Kind()))}
	} else if err != nil {
		return Problems{{d.Source(), fmt.Sprintf("invalid %s: %v", d.Kind, err)}}
	}
	for _, fault := range faults {
		// A newer cluster may report more in a status.
		if located, ok := errors.AsType[kjson.FieldError](fault); ok && strict && !strings.HasPrefix(located.FieldPath(), "status.") {
			problems = append(problems, d.problemAt(located.FieldPath(), fault.Error()))
		}
	}
	return problems
}

// Located is an object with its document.
type Located struct {
	engine.Object
	Document *Document
}

// Unlocated returns the objects without their documents.
func Unlocated(located []Located) []engine.Object {
	objects := make([]engine.Object, len(located))
	for i := range located {
		objects[i] = located[i].Object
	}
	return objects
}

// Objects decodes the documents of known kinds that wanted accepts. It calls wanted concurrently.
func Objects(documents []*Document, wanted func(*Document, *kinds.Kind) bool) ([]Located, Problems) {
	return ObjectsWith(nil, documents, wanted)
}

// ObjectsWith is Objects, with the custom kinds that may make claims.
func ObjectsWith(table *makers.Table, documents []*Document, wanted func(*Document, *kinds.Kind) bool) ([]Located, Problems) {
	return inParallel(documents, func(d *Document) ([]Located, Problems) {
		kind, err := d.known()
		if problem, ok := errors.AsType[Problem](err); ok {
			return nil, Problems{problem}
		}
		if kind == nil && table != nil {
			kind = d.customKind(table)
		}
		if kind == nil || !wanted(d, kind) {
			return nil, nil
		}
		object, problems := d.Object(kind)
		if len(problems) > 0 {
			return nil, problems
		}
		return []Located{{object, d}}, nil
	})
}

// DescribesCluster accepts what describes a cluster, for Objects.
func DescribesCluster(_ *Document, kind *kinds.Kind) bool {
	return kind.Role != kinds.Workload || kind == kinds.StatefulSet
}

// DecodeClaim reads a claim that is part of another object. Its kind may be left out for a
// PersistentVolumeClaim, and its apiVersion and name for any.
func DecodeClaim(encoded []byte) (engine.Object, error) {
	d := &Document{JSON: encoded, tree: noTree}
	if err := json.Unmarshal(encoded, &d.TypeMeta); err != nil {
		return nil, errors.New("claim: must be an object")
	}
	kind := kinds.Named(cmp.Or(d.Kind, kinds.PersistentVolumeClaim.Name))
	if kind == nil || kind.Role != kinds.Claim {
		return nil, fmt.Errorf("claim: %q is not a kind of claim", d.Kind)
	}
	claim := kind.New()
	if err := d.Decode(claim).Err(); err != nil {
		return nil, fmt.Errorf("claim: %w", err)
	}
	return claim, nil
}

// Mentions reports whether the document holds any of the lower-case texts, in any case. It spares
// decoding the many workloads that have no claim.
func (d *Document) Mentions(texts ...string) bool {
	lower := bytes.ToLower(d.JSON)
	return slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(lower, []byte(text)) })
}
