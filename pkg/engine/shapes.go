package engine

import (
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common"
	celast "github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/parser"

	"github.com/claimcheck/claimcheck/pkg/expression"
)

// The conditions of different Tenants mostly differ only in names, and a program takes 17 KB. So
// a condition runs as its shape, in which variables stand for the strings, and shapes are shared.
const (
	literalPrefix = "__literal"
	maxLiterals   = 16
	// A variable costs more than the constant that it stands for. So that no limit is reached for
	// that, a shape gives up early, and the condition runs as it was written.
	shapeCostLimit = 2000
)

// checkedAtCompileTime are the functions whose strings CEL validates or prepares when it compiles.
var checkedAtCompileTime = slices.Concat(expression.PatternFunctions, []string{"format", "duration", "timestamp"})

// shape is a condition with its strings taken out. It has no literals if it must run as written.
type shape struct {
	text     string
	literals []ref.Val
}

func shapeOf(written string) shape {
	// Without macros the tree keeps the form in which it was written, and can be printed again.
	plain, err := parser.NewParser(parser.EnableOptionalSyntax(true))
	if err != nil {
		return shape{}
	}
	tree, problems := plain.Parse(common.NewTextSource(written))
	if len(problems.GetErrors()) > 0 {
		return shape{}
	}
	var literals []ref.Val
	shareable := true
	celast.PostOrderVisit(tree.Expr(), celast.NewExprVisitor(func(node celast.Expr) {
		switch {
		case node.Kind() == celast.CallKind && slices.Contains(checkedAtCompileTime, node.AsCall().FunctionName()):
			shareable = false
		case node.Kind() == celast.IdentKind && strings.Contains(node.AsIdent(), literalPrefix):
			shareable = false
		case node.Kind() == celast.LiteralKind && node.AsLiteral().Type() == types.StringType:
			variable := celast.NewExprFactory().NewIdent(node.ID(), literalName(len(literals)))
			literals = append(literals, node.AsLiteral())
			node.SetKindCase(variable)
		}
	}))
	text, err := parser.Unparse(tree.Expr(), tree.SourceInfo())
	if err != nil || !shareable || len(literals) > maxLiterals {
		return shape{}
	}
	return shape{text, literals}
}

func literalName(index int) string { return literalPrefix + strconv.Itoa(index) }
