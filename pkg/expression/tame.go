package expression

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	celast "github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/ext"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/claimcheck/claimcheck/pkg/apis/bounds"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// The bounds are far above any real selector.
const (
	mostGrowth    = 256
	mostDepth     = 64
	mostDoublings = 3
)

var (
	// The parser knows every macro that binds a variable.
	selectorParser = sync.OnceValues(func() (*cel.Env, error) {
		return cel.NewEnv(cel.OptionalTypes(), ext.Bindings(), ext.Lists(), ext.TwoVarComprehensions())
	})
)

// IsTame reports whether a library's own CEL can compile and run a device selector in bounded memory.
// CEL's cost limit does not see to that: it counts a step only once it is done, and does not cover the compiler.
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
			if mayBeCostly(node.AsCall()) {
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

// mayBeCostly is true for any costly function but a search, and a quantity that is written out and cheap.
func mayBeCostly(call celast.CallExpr) bool {
	name := call.FunctionName()
	if name != "quantity" && name != "isQuantity" || len(call.Args()) == 0 {
		// Until it is checked, lists.range looks like a method of "lists".
		return (costly[name] != nil || costly["lists."+name] != nil) && !slices.Contains(PatternFunctions, name)
	}
	if call.Args()[0].Kind() != celast.LiteralKind {
		return true
	}
	return bounds.CheckQuantity(textOf(call.Args()[0].AsLiteral())) != nil
}

// patternSize is over the bound for a pattern that is not written out.
func patternSize(call celast.CallExpr) int {
	pattern := patternOf(call)
	if pattern == nil {
		return 0
	}
	if pattern.Kind() == celast.LiteralKind {
		if size, err := tenant.PatternSize(textOf(pattern.AsLiteral())); !errors.Is(err, tenant.ErrPatternSize) {
			return size
		}
	}
	return tenant.MaxPatternSize + 1
}
