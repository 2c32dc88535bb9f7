// Package expression compiles CEL as Kubernetes does, and bounds what its cost limit does not.
package expression

import (
	"fmt"
	"strings"

	"github.com/google/cel-go/cel"
	celast "github.com/google/cel-go/common/ast"
	"k8s.io/apimachinery/pkg/util/sets"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"
)

// A program takes about programSize bytes, and programSizePerByte for each byte of its text.
const (
	programSize        = 16 << 10
	programSizePerByte = 128
)

// Program is a compiled expression.
type Program struct {
	cel.Program
	// Loops is set if it can run for long. Only a loop can be interrupted.
	Loops bool
	// Names are the identifiers that it reads.
	Names sets.Set[string]
	// Size is in estimated bytes. It is set even if the expression does not compile.
	Size int
}

// Environment returns that of Kubernetes' admission policies, with the options and with its costly functions bounded.
func Environment(options ...cel.EnvOption) (*cel.Env, error) {
	base := environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()).NewExpressionsEnv()
	bounded, err := boundCostly(base)
	if err != nil {
		return nil, err
	}
	return base.Extend(append(options, bounded...)...)
}

// Compile refuses an expression that cannot have the result's type. The cost limit is in CEL's units.
func Compile(env *cel.Env, text string, result *cel.Type, costLimit uint64) (Program, error) {
	compiled := Program{Size: programSize + len(text)*programSizePerByte, Names: sets.New[string]()}
	checked, issues := env.Compile(text)
	if issues.Err() != nil {
		problems := make([]string, len(issues.Errors()))
		for i, issue := range issues.Errors() {
			problems[i] = fmt.Sprintf("%d:%d: %s", issue.Location.Line(), issue.Location.Column()+1, issue.Message)
		}
		return compiled, fmt.Errorf("does not compile: %s", strings.Join(problems, "; "))
	}
	if got := checked.OutputType(); !result.IsAssignableType(got) && !got.IsExactType(cel.DynType) {
		return compiled, fmt.Errorf("must be %s, not %s", strings.Replace(result.String(), "bool", "Boolean", 1), got)
	}
	tree := celast.NavigateAST(checked.NativeRep())
	patterns, err := sizeOfPatterns(tree)
	if err != nil {
		return compiled, err
	}
	compiled.Size += patterns
	compiled.Loops = len(celast.MatchDescendants(tree, celast.KindMatcher(celast.ComprehensionKind))) > 0
	for _, identifier := range celast.MatchDescendants(tree, celast.KindMatcher(celast.IdentKind)) {
		compiled.Names.Insert(identifier.AsIdent())
	}
	compiled.Program, err = env.Program(checked, cel.CostLimit(costLimit), cel.InterruptCheckFrequency(celconfig.CheckFrequency), boundMatches)
	return compiled, err
}
