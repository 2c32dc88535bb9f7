package manifest

import (
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// ValidateRules returns, each at its line, the errors that saving the Tenants and ClaimPolicies among the objects would give.
func ValidateRules(objects []Located) (problems Problems) {
	validator := engine.New(nil, engine.DefaultOptions())
	for _, located := range objects {
		for _, err := range validator.ValidateRules(located.Object) {
			problems = append(problems, located.Document.problemAt(err.Field, err.Error()))
		}
	}
	return problems
}

// RuleWarnings names, each at its line, the rules among the objects that can never fire.
func RuleWarnings(objects []Located) (texts []string) {
	for _, located := range objects {
		var warnings []tenant.Warning
		switch object := located.Object.(type) {
		case *tenant.Tenant:
			warnings = tenant.Warnings(object)
		case *tenant.ClaimPolicy:
			warnings = tenant.PolicyWarnings(object)
		}
		for _, warning := range warnings {
			texts = append(texts, located.Document.problemAt(warning.Path.String(), warning.String()).Error())
		}
	}
	return texts
}
