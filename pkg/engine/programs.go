package engine

import (
	"fmt"
	"strings"

	"github.com/google/cel-go/cel"
	celast "github.com/google/cel-go/common/ast"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"
)

const (
	// Costs are in CEL's units. Comparing all pairs of the 256 references that a claim can hold
	// fits in one expression.
	expressionCostLimit = 500_000
	requestCostLimit    = 1_000_000

	// A program takes about programSize bytes, and programSizePerByte for each byte of its text.
	programSize        = 16 << 10
	programSizePerByte = 128
)

// program is a compiled condition, or the reason why it does not compile.
type program struct {
	cel.Program
	loops bool
	// size is in estimated bytes.
	size int
	err  error
}

func newEnvironment() (*cel.Env, error) {
	variables := []cel.EnvOption{
		cel.Variable(objectVariable, cel.DynType), cel.Variable(requestVariable, cel.DynType), cel.Variable(volumeVariable, cel.DynType),
	}
	for i := range maxLiterals {
		variables = append(variables, cel.Variable(literalName(i), cel.StringType))
	}
	base := environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()).NewExpressionsEnv()
	bounded, err := boundCostly(base)
	if err != nil {
		return nil, err
	}
	return base.Extend(append(variables, bounded...)...)
}

func (c *caches) compile(expression string, costLimit uint64) *program {
	size := programSize + len(expression)*programSizePerByte
	env, checked, err := c.check(expression)
	if err != nil {
		return &program{size: size, err: err}
	}
	tree := celast.NavigateAST(checked.NativeRep())
	patterns, err := sizeOfPatterns(tree)
	if err != nil {
		return &program{size: size, err: err}
	}
	loops := celast.MatchDescendants(tree, celast.KindMatcher(celast.ComprehensionKind))
	compiled, err := env.Program(checked, cel.CostLimit(costLimit), cel.InterruptCheckFrequency(celconfig.CheckFrequency), boundMatches)
	return &program{Program: compiled, loops: len(loops) > 0, size: size + patterns, err: err}
}

func (c *caches) check(expression string) (*cel.Env, *cel.Ast, error) {
	env, err := c.environment()
	if err != nil {
		return nil, nil, err
	}
	checked, issues := env.Compile(expression)
	if issues.Err() != nil {
		problems := make([]string, len(issues.Errors()))
		for i, issue := range issues.Errors() {
			problems[i] = fmt.Sprintf("%d:%d: %s", issue.Location.Line(), issue.Location.Column()+1, issue.Message)
		}
		return nil, nil, fmt.Errorf("does not compile: %s", strings.Join(problems, "; "))
	}
	if result := checked.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return nil, nil, fmt.Errorf("must be Boolean, not %s", result)
	}
	return env, checked, nil
}
