package manifest

import (
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// ValidateTenants returns, each at its line, the errors that saving the Tenants among the objects would give.
func ValidateTenants(objects []Located) (problems Problems) {
	validator := engine.New(nil, engine.DefaultOptions())
	for _, located := range objects {
		if t, ok := located.Object.(*tenant.Tenant); ok {
			for _, err := range validator.ValidateTenant(t, nil) {
				problems = append(problems, located.Document.problemAt(err.Field, err.Error()))
			}
		}
	}
	return problems
}

// TenantWarnings names, each at its line, the rules of the Tenants among the objects that can never fire.
func TenantWarnings(objects []Located) (warnings []string) {
	for _, located := range objects {
		if t, ok := located.Object.(*tenant.Tenant); ok {
			for _, warning := range tenant.Warnings(t) {
				warnings = append(warnings, located.Document.problemAt(warning.Path.String(), warning.String()).Error())
			}
		}
	}
	return warnings
}
