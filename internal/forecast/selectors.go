package forecast

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	celast "github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/ext"
	resourcev1 "k8s.io/api/resource/v1"
	dracel "k8s.io/dynamic-resource-allocation/cel"

	"github.com/claimcheck/claimcheck/pkg/apis/bounds"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// Selectors compiles the expressions that select devices. Its compiler takes megabytes, so it is
// made at the first use. Give it no tenant's expression that IsTame has not passed.
var Selectors = sync.OnceValue(func() *dracel.Cache {
	const entries = 32
	return dracel.NewCache(entries, dracel.Features{EnableConsumableCapacity: true})
})

// The bounds are far above any real selector.
const (
	mostGrowth    = 256
	mostDepth     = 64
	mostDoublings = 3
)

var (
	// growing are the functions whose result can be much larger than their arguments.
	growing = []string{"replace", "join", "format", "range"}
	// searching are those that compile a regular expression.
	searching = []string{"matches", "find", "findAll"}

	// The parser knows every macro that binds a variable.
	selectorParser = sync.OnceValues(func() (*cel.Env, error) {
		return cel.NewEnv(cel.OptionalTypes(), ext.Bindings(), ext.Lists(), ext.TwoVarComprehensions())
	})
)

// IsTame reports whether compiling and running the expression takes bounded memory. CEL's cost limit
// does not see to that: it counts a step only once it is done, and does not cover the compiler.
// An expression that does not parse is tame, since the compiler gives it up just as quickly.
func IsTame(expression string) bool {
	parser, err := selectorParser()
	// The parser itself copies all that stands before one of these two macros.
	doublings := strings.Count(expression, "optMap") + strings.Count(expression, "optFlatMap")
	if err != nil || len(expression) > resourcev1.CELSelectorExpressionMaxLength || doublings > mostDoublings {
		return false
	}
	parsed, _ := parser.Parse(expression)
	if parsed == nil {
		return true
	}
	growth, patterns := 1, 0
	for _, node := range celast.MatchDescendants(celast.NavigateAST(parsed.NativeRep()), celast.AllMatcher()) {
		switch node.Kind() {
		case celast.ComprehensionKind:
			growth *= max(1, usesOfVariables(node))
		case celast.CallKind:
			if slices.Contains(growing, node.AsCall().FunctionName()) || mayParseCostlyQuantity(node.AsCall()) {
				return false
			}
			patterns += patternSize(node.AsCall())
		default:
		}
		if growth > mostGrowth || patterns > tenant.MaxPatternSize || node.Depth() > mostDepth {
			return false
		}
	}
	return true
}

// usesOfVariables counts how often a macro uses what it binds. Each use can copy the value, and
// its type, so macros that feed each other multiply.
func usesOfVariables(macro celast.NavigableExpr) int {
	loop := macro.AsComprehension()
	names := []string{loop.IterVar(), loop.IterVar2()}
	// The accumulator of cel.bind and optMap is the user's. That of the other macros has a name that no user can write.
	if name := loop.AccuVar(); !strings.HasPrefix(name, "@") {
		names = append(names, name)
	}
	uses := 0
	for _, body := range []celast.Expr{loop.LoopStep(), loop.Result()} {
		celast.PostOrderVisit(body, celast.NewExprVisitor(func(node celast.Expr) {
			if node.Kind() == celast.IdentKind && slices.Contains(names, node.AsIdent()) {
				uses++
			}
		}))
	}
	return uses
}

// mayParseCostlyQuantity is also true for a quantity that is not written out. Nothing can interrupt its parsing.
func mayParseCostlyQuantity(call celast.CallExpr) bool {
	if name := call.FunctionName(); name != "quantity" && name != "isQuantity" || len(call.Args()) == 0 {
		return false
	}
	if call.Args()[0].Kind() != celast.LiteralKind {
		return true
	}
	text, _ := call.Args()[0].AsLiteral().Value().(string)
	return bounds.CheckQuantity(text) != nil
}

// patternSize is over the bound for a pattern that is not written out.
func patternSize(call celast.CallExpr) int {
	arguments := call.Args()
	if !call.IsMemberFunction() && len(arguments) > 0 {
		arguments = arguments[1:]
	}
	if !slices.Contains(searching, call.FunctionName()) || len(arguments) == 0 {
		return 0
	}
	if arguments[0].Kind() == celast.LiteralKind {
		pattern, _ := arguments[0].AsLiteral().Value().(string)
		if size, err := tenant.PatternSize(pattern); !errors.Is(err, tenant.ErrPatternSize) {
			return size
		}
	}
	return tenant.MaxPatternSize + 1
}
