package expression

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	celast "github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"

	"github.com/claimcheck/claimcheck/pkg/apis/bounds"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// maxResult bounds what one call may build, in about bytes.
const (
	maxResult   = 4 << 20
	elementSize = 32
)

var widePrecision = regexp.MustCompile(`%\.\d{4}`)

// costly are the functions that can take far more memory or time than their arguments suggest. CEL
// charges a call only when it has returned, so each entry tells beforehand what is wrong with it.
var costly = map[string]func(args []ref.Val) error{
	"replace": func(args []ref.Val) error {
		return checkResult(strings.Count(textOf(args[0]), textOf(args[1])) * len(textOf(args[2])))
	},
	"join":    func(args []ref.Val) error { return checkResult(weigh(args[0], len(textOf(args[len(args)-1])), 0)) },
	"flatten": func(args []ref.Val) error { return checkResult(weigh(args[0], 0, 0)) },
	"format": func(args []ref.Val) error {
		if widePrecision.MatchString(textOf(args[0])) {
			return errResult
		}
		return checkResult(weigh(args[1], 0, 0))
	},
	"lists.range": func(args []ref.Val) error {
		return checkResult(int(min(max(args[0].(types.Int), 0), maxResult)) * elementSize)
	},
	"quantity":   checkQuantity,
	"isQuantity": checkQuantity,
	"find":       checkPattern,
	"findAll":    checkPattern,
}

var errResult = fmt.Errorf("the result would be over %d MiB", maxResult>>20)

func checkResult(size int) error {
	if size > maxResult {
		return errResult
	}
	return nil
}

func checkQuantity(args []ref.Val) error { return bounds.CheckQuantity(textOf(args[0])) }

func checkPattern(args []ref.Val) error {
	_, err := tenant.PatternSize(textOf(args[1]))
	return err
}

// PatternFunctions take a text and a regular expression.
var PatternFunctions = []string{overloads.Matches, "find", "findAll"}

// patternOf returns the argument that is a regular expression, or nil.
func patternOf(call celast.CallExpr) celast.Expr {
	arguments := call.Args()
	if !call.IsMemberFunction() && len(arguments) > 0 {
		arguments = arguments[1:]
	}
	if !slices.Contains(PatternFunctions, call.FunctionName()) || len(arguments) == 0 {
		return nil
	}
	return arguments[0]
}

// sizeOfPatterns adds up the regular expressions that CEL compiles into the program.
func sizeOfPatterns(tree celast.NavigableExpr) (total int, _ error) {
	for _, node := range celast.MatchDescendants(tree, celast.KindMatcher(celast.CallKind)) {
		call := node.AsCall()
		pattern := patternOf(call)
		if pattern == nil || pattern.Kind() != celast.LiteralKind {
			continue
		}
		size, err := tenant.PatternSize(textOf(pattern.AsLiteral()))
		if err != nil {
			return 0, fmt.Errorf("the pattern of %s: %w", call.FunctionName(), err)
		}
		total += size
	}
	if total > tenant.MaxPatternSize {
		return 0, fmt.Errorf("its patterns would take more than %d MiB once compiled", tenant.MaxPatternSize>>20)
	}
	return total, nil
}

// boundMatches checks a pattern that is known only at run time. CEL's own matches cannot be
// declared again like the costly functions, so its calls are replaced.
var boundMatches = cel.CustomDecorator(func(step interpreter.Interpretable) (interpreter.Interpretable, error) {
	call, isCall := step.(interpreter.InterpretableCall)
	if !isCall || call.Function() != overloads.Matches {
		return step, nil
	}
	return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
		text, isText := args[0].(types.String)
		if !isText {
			return types.MaybeNoSuchOverloadErr(args[0])
		}
		if err := checkPattern(args); err != nil {
			return types.NewErr("%s: %v", overloads.Matches, err)
		}
		return text.Match(args[1])
	}), nil
})

func textOf(value ref.Val) string {
	text, _ := value.(types.String)
	return string(text)
}

// weigh adds the size of a value to sum, with gap for each element, and stops past maxResult.
func weigh(value ref.Val, gap, sum int) int {
	list, isList := value.(traits.Lister)
	if !isList {
		return sum + len(textOf(value))
	}
	for elements := list.Iterator(); sum <= maxResult && elements.HasNext() == types.True; {
		sum = weigh(elements.Next(), gap, sum+gap+elementSize)
	}
	return sum
}

// boundCostly declares the costly functions' overloads again, each behind its check.
func boundCostly(env *cel.Env) (options []cel.EnvOption, _ error) {
	for name, check := range costly {
		declared := env.Functions()[name]
		bindings, err := declared.Bindings()
		if err != nil {
			return nil, err
		}
		for _, overload := range declared.OverloadDecls() {
			original := bindings[slices.IndexFunc(bindings, func(b *functions.Overload) bool { return b.Operator == overload.ID() })]
			declare := cel.Overload
			if overload.IsMemberFunction() {
				declare = cel.MemberOverload
			}
			options = append(options, cel.Function(name, declare(overload.ID(), overload.ArgTypes(), overload.ResultType(), cel.FunctionBinding(func(args ...ref.Val) ref.Val {
				switch err := check(args); {
				case err != nil:
					return types.NewErr("%s: %v", name, err)
				case original.Unary != nil:
					return original.Unary(args[0])
				case original.Binary != nil:
					return original.Binary(args[0], args[1])
				default:
					return original.Function(args...)
				}
			}))))
		}
	}
	return options, nil
}
