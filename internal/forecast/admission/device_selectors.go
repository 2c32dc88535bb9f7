package admission

import (
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/pkg/expression"
)

// compileBudget is the most bytes of different expressions that one review compiles. That is far
// more than any deploy has. The rest is left for Kubernetes to judge.
const compileBudget = 16 << 10

// selectorChecks compiles each of a review's expressions once.
type selectorChecks struct {
	// faults has "" for an expression that compiles.
	faults map[string]string
	spent  int
}

func (s *selectorChecks) validate(selectors []resourcev1.DeviceSelector, path *field.Path) (errs field.ErrorList) {
	if len(selectors) > resourcev1.DeviceSelectorsMaxSize {
		return field.ErrorList{field.TooMany(path, len(selectors), resourcev1.DeviceSelectorsMaxSize)}
	}
	for i, selector := range selectors {
		place := path.Index(i).Child("cel", "expression")
		switch {
		case selector.CEL == nil || selector.CEL.Expression == "":
			errs = append(errs, field.Required(place, ""))
		case len(selector.CEL.Expression) > resourcev1.CELSelectorExpressionMaxLength:
			errs = append(errs, field.TooLong(place, field.OmitValueType{}, resourcev1.CELSelectorExpressionMaxLength))
		case s.fault(selector.CEL.Expression) != "":
			errs = append(errs, field.Invalid(place, field.OmitValueType{}, s.fault(selector.CEL.Expression)))
		}
	}
	return errs
}

func (s *selectorChecks) fault(text string) string {
	fault, known := s.faults[text]
	if known || s.spent > compileBudget {
		return fault
	}
	if expression.IsTame(text) {
		if err := forecast.Selectors().GetOrCompile(text).Error; err != nil {
			fault = err.Detail
		}
	}
	if s.faults == nil {
		s.faults = map[string]string{}
	}
	s.faults[text] = fault
	s.spent += len(text)
	return fault
}
