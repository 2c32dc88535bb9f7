package engine

import (
	"regexp"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// maxResult bounds what one call may build, in about bytes.
const (
	maxResult   = 4 << 20
	elementSize = 32
)

var widePrecision = regexp.MustCompile(`%\.\d{4}`)

// growers can return far more than they are given, and CEL charges a call only when it has
// returned. Each entry tells beforehand whether the result would be too large.
var growers = map[string]func(args []ref.Val) bool{
	"replace": func(args []ref.Val) bool {
		return strings.Count(textOf(args[0]), textOf(args[1]))*len(textOf(args[2])) > maxResult
	},
	"join":    func(args []ref.Val) bool { return weigh(args[0], len(textOf(args[len(args)-1])), 0) > maxResult },
	"flatten": func(args []ref.Val) bool { return weigh(args[0], 0, 0) > maxResult },
	"format": func(args []ref.Val) bool {
		return widePrecision.MatchString(textOf(args[0])) || weigh(args[1], 0, 0) > maxResult
	},
	"lists.range": func(args []ref.Val) bool { return args[0].(types.Int) > maxResult/elementSize },
}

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

// boundGrowth declares the growers' overloads again, each behind its check.
func boundGrowth(env *cel.Env) (options []cel.EnvOption, _ error) {
	for name, tooLarge := range growers {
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
				switch {
				case tooLarge(args):
					return types.NewErr("the result of %s would be over %d MiB", name, maxResult>>20)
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
