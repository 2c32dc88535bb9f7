package engine

import (
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine/internal/sandbox"
)

// ValidateTenant returns every error in the parts of a Tenant that claimcheck reads. An update
// that leaves those parts alone passes; old is nil on creation.
func (e *Engine) ValidateTenant(t, old *tenant.Tenant) field.ErrorList {
	spec := tenant.Parse(t)
	if old != nil && sameRules(spec, tenant.Parse(old)) {
		return nil
	}
	spec.ValidateClassLists()
	errs := spec.OwnerFaults
	for _, list := range []*tenant.ClassList{spec.StorageClasses, spec.DeviceClasses} {
		if list != nil {
			errs = append(errs, list.Faults...)
		}
	}
	return e.withErrorsOf(spec.Blocks, errs)
}

// ValidateRules takes any object, and returns the errors of a new Tenant or ClaimPolicy.
func (e *Engine) ValidateRules(object Object) field.ErrorList {
	switch object := object.(type) {
	case *tenant.Tenant:
		return e.ValidateTenant(object, nil)
	case *tenant.ClaimPolicy:
		return e.ValidateClaimPolicy(object)
	default:
		return nil
	}
}

// ValidateClaimPolicy returns every error in the policy.
func (e *Engine) ValidateClaimPolicy(policy *tenant.ClaimPolicy) field.ErrorList {
	spec := tenant.ParsePolicy(policy)
	return e.withErrorsOf(spec.Blocks, spec.Faults)
}

// withErrorsOf appends the blocks' errors, without repeats. A rule on other topics is checked only for misspelt keys.
func (e *Engine) withErrorsOf(blocks []tenant.Block, errs field.ErrorList) field.ErrorList {
	for i := range blocks {
		if blocks[i].Topic == tenant.TopicOther {
			errs = append(errs, blocks[i].Faults.All()...)
		} else {
			errs = append(errs, e.validateBlock(&blocks[i])...)
		}
	}
	// The blocks of one rule share its scope, and so its errors.
	seen := sets.New[string]()
	return slices.DeleteFunc(errs, func(err *field.Error) bool {
		repeated := seen.Has(err.Error())
		seen.Insert(err.Error())
		return repeated
	})
}

func (e *Engine) validateBlock(b *tenant.Block) field.ErrorList {
	// A template can only be parsed here. Its result is validated once there is a namespace.
	var errs field.ErrorList
	templates := sets.New[string]()
	b.Rewrite(func(f tenant.Field) (string, error) {
		if isTemplate(f.Value) {
			templates.Insert(f.Value)
			if err := sandbox.Check(f.Value); err != nil {
				errs = append(errs, field.Invalid(f.Path, f.Value, err.Error()))
			}
		}
		return f.Value, nil
	})
	b.Validate()
	errs = append(errs, b.Faults.NamespaceSelector...)
	b.Faults.NamespaceSelector = nil
	errs = append(errs, slices.DeleteFunc(b.Faults.All(), func(err *field.Error) bool { return templates.Has(fmt.Sprint(err.BadValue)) })...)

	for i, condition := range b.Conditions[:min(len(b.Conditions), tenant.MaxEntries)] {
		if isTemplate(condition.Expression) || !tenant.IsExpression(condition.Expression) {
			continue
		}
		if err := e.caches.compile(condition.Expression, expressionCostLimit).err; err != nil {
			errs = append(errs, conditionFault(b, i, err))
		}
	}
	return errs
}

// sameRules passes over sound rules on other topics, and the shift in position that they cause.
func sameRules(a, b *tenant.Spec) bool {
	read := func(spec *tenant.Spec) []tenant.Block {
		var blocks []tenant.Block
		for _, block := range spec.Blocks {
			if block.Topic != tenant.TopicOther || len(block.Faults.All()) > 0 {
				block.Rule, block.Path = 0, nil
				blocks = append(blocks, block)
			}
		}
		return blocks
	}
	return reflect.DeepEqual(a.StorageClasses, b.StorageClasses) && reflect.DeepEqual(a.DeviceClasses, b.DeviceClasses) &&
		reflect.DeepEqual(a.OwnerFaults, b.OwnerFaults) && reflect.DeepEqual(read(a), read(b))
}
