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
