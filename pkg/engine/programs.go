package engine

import (
	"github.com/google/cel-go/cel"

	"github.com/claimcheck/claimcheck/pkg/expression"
)

const (
	// Costs are in CEL's units. Comparing all pairs of the 256 references that a claim can hold
	// fits in one expression.
	expressionCostLimit = 500_000
	requestCostLimit    = 1_000_000
)

// program is a compiled condition, or the reason why it does not compile.
type program struct {
	expression.Program
	err error
}

func newEnvironment() (*cel.Env, error) {
	variables := []cel.EnvOption{
		cel.Variable(objectVariable, cel.DynType), cel.Variable(requestVariable, cel.DynType), cel.Variable(volumeVariable, cel.DynType),
	}
	for name, field := range claimFields {
		variables = append(variables, cel.Variable(name, field.celType))
	}
	for i := range maxLiterals {
		variables = append(variables, cel.Variable(literalName(i), cel.StringType))
	}
	return expression.Environment(variables...)
}

func (c *caches) compile(text string, costLimit uint64) *program {
	env, err := c.environment()
	if err != nil {
		return &program{err: err}
	}
	compiled, err := expression.Compile(env, text, cel.BoolType, costLimit)
	return &program{compiled, err}
}
