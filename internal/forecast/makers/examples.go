package makers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/apis/bounds"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Test holds a maker to what its operator makes of one object.
type Test struct {
	Name   string          `json:"name"`
	Object json.RawMessage `json:"object"`
	// Others are what the object refers to, and its own stored copy.
	Others []json.RawMessage `json:"others,omitempty"`
	// Claims are all that are expected, in order.
	Claims []Expected `json:"claims"`
	// Templates counts the claims that its Pods get from each ResourceClaimTemplate.
	Templates  map[string]int64 `json:"templates,omitempty"`
	Unforeseen bool             `json:"unforeseen,omitempty"`
}

// Expected is one claim, across its replicas.
type Expected struct {
	// Names are those of the first replicas. Replicas is needed if they are not all.
	Names    []string `json:"names"`
	Replicas *int32   `json:"replicas,omitempty"`
	// Spec is compared whole, if it is given.
	Spec *corev1.PersistentVolumeClaimSpec `json:"spec,omitempty"`
}

// Run returns how the forecast differs from the test's, or nil.
func (t *Table) Run(ctx context.Context, test *Test) error {
	var objects []engine.Object
	for _, encoded := range append([]json.RawMessage{test.Object}, test.Others...) {
		object, err := t.decode(encoded)
		if err != nil {
			return err
		}
		objects = append(objects, object)
	}
	read := func(_ context.Context, kind *kinds.Kind, _, name string) (engine.Object, error) {
		for _, other := range objects[1:] {
			if kinds.Of(other) == kind && other.GetName() == name {
				return other, nil
			}
		}
		return nil, nil
	}
	stored, _ := read(ctx, kinds.Of(objects[0]), "", objects[0].GetName())
	made, err := t.Workload(ctx, objects[0], stored, read)
	if err != nil {
		return err
	}
	return test.compare(made)
}

func (t *Table) decode(encoded json.RawMessage) (engine.Object, error) {
	var header metav1.TypeMeta
	if err := json.Unmarshal(encoded, &header); err != nil {
		return nil, errors.New("a test needs an object")
	}
	kind, listed := t.Kind(header.GroupVersionKind())
	if !kinds.IsCustomGroup(header.GroupVersionKind().Group) {
		kind = kinds.Named(header.Kind)
		listed = kind != nil
	}
	if !listed {
		return nil, fmt.Errorf("no claim maker has the kind %q of %q", header.Kind, header.APIVersion)
	}
	object := kind.New()
	return object, cmp.Or(bounds.CheckQuantities(encoded, kind.New), json.Unmarshal(encoded, object))
}

func (test *Test) compare(made *workload.Workload) error {
	claims := made.Claims(workload.ServedBy(func() []*resourcev1.DeviceClass { return nil }))
	if len(claims) != len(test.Claims) {
		names := make([]string, len(claims))
		for i := range claims {
			names[i] = claims[i].Object.GetName()
		}
		return fmt.Errorf("expected %d kinds of claim, got %q", len(test.Claims), names)
	}
	for i := range claims {
		if err := test.Claims[i].compare(&claims[i]); err != nil {
			return fmt.Errorf("claims[%d]: %w", i, err)
		}
	}
	if got := made.ClaimsByTemplate(); !maps.Equal(got, test.Templates) {
		return fmt.Errorf("expected the templates %v, got %v", test.Templates, got)
	}
	if test.Unforeseen != (len(made.Unforeseen) > 0) {
		return fmt.Errorf("expected unforeseen to be %v, got %q", test.Unforeseen, made.Unforeseen)
	}
	return nil
}

func (e *Expected) compare(got *workload.Claim) error {
	if want := ptr.Deref(e.Replicas, int32(len(e.Names))); got.Replicas != want {
		return fmt.Errorf("expected %d replicas, got %d", want, got.Replicas)
	}
	for replica, want := range e.Names {
		if name := got.NameOf(int32(replica)); name != want {
			return fmt.Errorf("expected the name %q, got %q", want, name)
		}
	}
	claim, isStorage := got.Object.(*corev1.PersistentVolumeClaim)
	switch {
	case e.Spec == nil:
	case !isStorage:
		return errors.New("expected a PersistentVolumeClaim, got a claim for devices")
	case !equality.Semantic.DeepEqual(e.Spec, &claim.Spec):
		encoded, _ := json.Marshal(claim.Spec) // It was decoded from JSON.
		return fmt.Errorf("got another spec: %s", encoded)
	}
	return nil
}
