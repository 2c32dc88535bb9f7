package makers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/engine"
	"github.com/claimcheck/claimcheck/pkg/expression"
)

// One object may expand to this many kinds of claim and Pod, whatever their replicas, and this many bytes of them.
const (
	mostEntries = 256
	mostBytes   = 4 << 20
)

var errTooLarge = fmt.Errorf("it describes more than %d different claims and Pods, or more than %d MiB of them", mostEntries, mostBytes>>20)

// parameter matches what Argo, Tekton and their like replace when a run starts.
var parameter = regexp.MustCompile(`\{\{|\$\(`)

type referrer func(ctx context.Context, kind, name string) (engine.Object, error)

// scope is what an expression sees. It is copied to be changed, since names are evaluated later and concurrently.
type scope struct {
	ctx                       context.Context
	programs                  map[Expression]expression.Program
	object, stored, variables map[string]any
	item                      ref.Val
	replica                   int32
}

func (s scope) value(text Expression) (ref.Val, error) {
	value, _, err := s.programs[text].ContextEval(s.ctx, map[string]any{
		"object": s.object, "stored": s.stored, "variables": s.variables, "item": s.item, "replica": s.replica,
	})
	if err != nil {
		return nil, fmt.Errorf("%w, in %.200s", err, strings.Join(strings.Fields(string(text)), " "))
	}
	return value, s.ctx.Err()
}

// as returns otherwise for an expression that is left out.
func as[T ref.Val](s scope, text Expression, otherwise T) (T, error) {
	if text == "" {
		return otherwise, nil
	}
	value, err := s.value(text)
	typed, fits := value.(T)
	if err == nil && !fits {
		return otherwise, fmt.Errorf("found %s, expected %s, in %.200s", value.Type().TypeName(), otherwise.Type().TypeName(), text)
	}
	return typed, err
}

// evaluation is one object on its way through its maker.
type evaluation struct {
	*workload.Workload
	scope
	entries, bytes int
}

func (c *compiled) evaluate(ctx context.Context, object *kinds.Custom, stored engine.Object, refer referrer) (*workload.Workload, error) {
	compiled := c.compiler()
	if err := compiled.errs.ToAggregate(); err != nil {
		return nil, err
	}
	e := &evaluation{Workload: workload.New(object), scope: scope{
		ctx: ctx, programs: compiled.programs, object: asStored(object), stored: map[string]any{}, variables: map[string]any{}, item: types.NullValue,
	}}
	if custom, exists := stored.(*kinds.Custom); exists {
		e.stored = custom.Object
	}
	if err := e.run(&c.Spec, refer); err != nil {
		return nil, fmt.Errorf("the claim maker %q cannot tell what %s claims: %w", c.Metadata.Name, e.Owner, err)
	}
	return e.Workload, nil
}

// asStored returns the object as its operator will read it: with a name, and without nulls, which kube-apiserver drops.
func asStored(object *kinds.Custom) map[string]any {
	named := object.DeepCopy()
	named.SetName(workload.NameOf(object))
	dropNulls(named.Object)
	return named.Object
}

func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, child any) bool { return child == nil })
		for _, child := range value {
			dropNulls(child)
		}
	case []any:
		for _, child := range value {
			dropNulls(child)
		}
	}
}

func (e *evaluation) run(spec *Spec, refer referrer) error {
	for _, variable := range spec.Variables {
		var err error
		if variable.Reference != nil {
			e.variables[variable.Name], err = e.follow(variable.Reference, refer)
		} else {
			e.variables[variable.Name], err = e.value(variable.Expression)
		}
		if err != nil {
			return err
		}
	}
	unforeseen, err := e.remarks(spec.Unforeseen)
	e.Unforeseen = append(e.Unforeseen, unforeseen...)
	return cmp.Or(err, e.expand(spec.Claims, func(one *instance) error { return e.addClaim(one, spec.Creator) }), e.expand(spec.Pods, e.addPods))
}

// follow returns an empty map for a reference that names nothing, or that leads nowhere.
func (e *evaluation) follow(reference *Reference, refer referrer) (map[string]any, error) {
	kind, kindErr := as(e.scope, reference.Kind, types.String(""))
	name, nameErr := as(e.scope, reference.Name, types.String(""))
	if err := cmp.Or(kindErr, nameErr); err != nil || name == "" {
		return map[string]any{}, err
	}
	found, err := refer(e.ctx, string(kind), string(name))
	if found != nil {
		return runtime.DefaultUnstructuredConverter.ToUnstructured(found)
	}
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	e.Unforeseen = append(e.Unforeseen, fmt.Sprintf("it refers to the %.63s %.253q, which does not exist or may not be read", kind, name))
	return map[string]any{}, nil
}

func (s scope) remarks(remarks []Remark) (messages []string, _ error) {
	for _, remark := range remarks {
		holds, err := as(s, remark.When, types.True)
		if err != nil {
			return nil, err
		}
		if holds {
			messages = append(messages, remark.Message)
		}
	}
	return messages, nil
}
