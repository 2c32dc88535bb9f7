package tenant

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Field is one string value of a block.
type Field struct {
	Value string
	Path  *field.Path
	// IsCode is set for CEL and regular expressions, where inserted text can change the structure.
	IsCode bool
}

// Rewrite returns a copy of the block in which change has replaced every string value that can be
// a template: all but the namespace selector's, which is matched first. An error becomes a fault
// of the value's part.
func (b *Block) Rewrite(change func(Field) (string, error)) Block {
	out := *b

	r := rewriter{change: change, faults: &out.Faults.Audience}
	out.Audience = slices.Clone(b.Audience)
	for i := range out.Audience {
		path := b.RulePath().Child(keyAudience).Index(i)
		r.text(&out.Audience[i].Kind, path.Child("kind"))
		r.text(&out.Audience[i].Name, path.Child("name"))
	}

	r.faults = &out.Faults.Conditions
	out.Conditions = slices.Clone(b.Conditions)
	for i := range out.Conditions {
		path := b.Path.Child(keyConditions).Index(i)
		r.text(&out.Conditions[i].Name, path.Child("name"))
		r.code(&out.Conditions[i].Expression, path.Child("expression"))
	}

	r.faults = &out.Faults.Body
	r.text(&out.Action, b.Path.Child(keyAction))
	r.text(&out.DefaultClass, b.entriesPath())
	r.text(&out.Message, b.Path.Child(keyMessage))
	out.Volumes = slices.Clone(b.Volumes)
	for i := range out.Volumes {
		volume, path := &out.Volumes[i], b.entriesPath().Index(i)
		r.text(&volume.Name, path.Child("name"))
		volume.Selector = r.selector(volume.Selector, path.Child("selector"))
	}
	out.Classes = slices.Clone(b.Classes)
	for i := range out.Classes {
		class, path := &out.Classes[i], b.entriesPath().Index(i)
		class.Exact = slices.Clone(class.Exact)
		r.list(class.Exact, path.Child("exact"))
		r.code(&class.Exp, path.Child("exp"))
		class.Selector = r.selector(class.Selector, path.Child("selector"))
	}
	return out
}

type rewriter struct {
	change func(Field) (string, error)
	faults *field.ErrorList
}

func (r rewriter) text(value *string, path *field.Path) { r.apply(value, path, false) }
func (r rewriter) code(value *string, path *field.Path) { r.apply(value, path, true) }

func (r rewriter) apply(value *string, path *field.Path, isCode bool) {
	changed, err := r.change(Field{Value: *value, Path: path, IsCode: isCode})
	if err != nil {
		*r.faults = append(slices.Clip(*r.faults), field.Invalid(path, field.OmitValueType{}, err.Error()))
		return
	}
	*value = changed
}

func (r rewriter) list(values []string, path *field.Path) {
	for i := range values {
		r.text(&values[i], path.Index(i))
	}
}

func (r rewriter) selector(selector *metav1.LabelSelector, path *field.Path) *metav1.LabelSelector {
	if selector == nil {
		return nil
	}
	selector = selector.DeepCopy()
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		value := selector.MatchLabels[key]
		r.text(&value, path.Child("matchLabels").Key(key))
		selector.MatchLabels[key] = value
	}
	for i := range selector.MatchExpressions {
		requirement, path := &selector.MatchExpressions[i], path.Child("matchExpressions").Index(i)
		r.text(&requirement.Key, path.Child("key"))
		r.text((*string)(&requirement.Operator), path.Child("operator"))
		r.list(requirement.Values, path.Child("values"))
	}
	return selector
}

// HasValue reports whether any text of the block matches.
func (b *Block) HasValue(matches func(string) bool) bool {
	found := false
	b.Rewrite(func(f Field) (string, error) {
		found = found || matches(f.Value)
		return f.Value, nil
	})
	return found
}
