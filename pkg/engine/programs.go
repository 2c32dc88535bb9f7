package engine

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	celast "github.com/google/cel-go/common/ast"
	lru "github.com/hashicorp/golang-lru/v2"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"
)

const (
	// Costs are in CEL's units. Comparing all pairs of the 256 references that a claim can hold
	// fits in one expression.
	expressionCostLimit = 500_000
	requestCostLimit    = 1_000_000

	cachedPrograms = 2048
	cachedPatterns = 8192
	cachedPolicies = 16
)

// programs compiles CEL and regular expressions on first use. Tenants share the equal ones.
type programs struct {
	environment func() (*cel.Env, error)
	conditions  *lru.Cache[string, *program]
	patterns    *lru.Cache[string, *regexp.Regexp]
	policies    *lru.Cache[string, *Policy]
}

// program is a compiled condition, or the reason why it does not compile.
type program struct {
	cel.Program
	loops bool
	err   error
}

func newPrograms() *programs {
	return &programs{
		environment: sync.OnceValues(newEnvironment),
		conditions:  newCache[*program](cachedPrograms),
		patterns:    newCache[*regexp.Regexp](cachedPatterns),
		policies:    newCache[*Policy](cachedPolicies),
	}
}

func newCache[T any](size int) *lru.Cache[string, T] {
	cache, _ := lru.New[string, T](size) // It fails only for a size below one.
	return cache
}

func newEnvironment() (*cel.Env, error) {
	variables := []cel.EnvOption{
		cel.Variable(objectVariable, cel.DynType), cel.Variable(requestVariable, cel.DynType), cel.Variable(volumeVariable, cel.DynType),
	}
	for i := range maxLiterals {
		variables = append(variables, cel.Variable(literalName(i), cel.StringType))
	}
	base := environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()).NewExpressionsEnv()
	bounded, err := boundGrowth(base)
	if err != nil {
		return nil, err
	}
	return base.Extend(append(variables, bounded...)...)
}

// pattern takes an expression that has passed validation.
func (p *programs) pattern(expression string) *regexp.Regexp {
	return compileOnce(p.patterns, expression, regexp.MustCompile)
}

func (p *programs) condition(expression string) *program {
	return compileOnce(p.conditions, expression, p.compile)
}

func compileOnce[T any](cache *lru.Cache[string, T], expression string, compile func(string) T) T {
	compiled, ok := cache.Get(expression)
	if !ok {
		compiled = compile(expression)
		cache.Add(expression, compiled)
	}
	return compiled
}

func (p *programs) compile(expression string) *program {
	env, checked, err := p.check(expression)
	if err != nil {
		return &program{err: err}
	}
	loops := celast.MatchDescendants(celast.NavigateAST(checked.NativeRep()), celast.KindMatcher(celast.ComprehensionKind))
	compiled, err := env.Program(checked, cel.CostLimit(expressionCostLimit), cel.InterruptCheckFrequency(celconfig.CheckFrequency))
	return &program{Program: compiled, loops: len(loops) > 0, err: err}
}

func (p *programs) check(expression string) (*cel.Env, *cel.Ast, error) {
	env, err := p.environment()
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
