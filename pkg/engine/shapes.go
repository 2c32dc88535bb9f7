package engine

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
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

var (
	lastWord    = regexp.MustCompile(`\w+\s*$`)
	plainString = regexp.MustCompile(`'[^'\r\n]*'|"[^"\r\n]*"`)
	// keepsLiterals finds where plainString could misread the text (escapes, triple quotes,
	// comments), and the functions whose literals CEL checks or prepares when it compiles.
	keepsLiterals = regexp.MustCompile(`[\\` + "`" + `]|'''|"""|//|` + literalPrefix + `|\b(matches|find|findAll|format|duration|timestamp)\s*\(`)
)

type shape struct {
	text     string
	literals []ref.Val
}

func shapeOf(expression string) shape {
	places := plainString.FindAllStringIndex(expression, -1)
	if len(places) > maxLiterals || keepsLiterals.MatchString(expression) || touchesWord(expression, places) {
		return shape{text: expression}
	}
	var text strings.Builder
	literals, end := make([]ref.Val, len(places)), 0
	for i, place := range places {
		text.WriteString(expression[end:place[0]] + "(" + literalName(i) + ")")
		literals[i], end = types.String(expression[place[0]+1:place[1]-1]), place[1]
	}
	return shape{text.String() + expression[end:], literals}
}

// touchesWord finds a raw or bytes literal, and anything else that brackets would turn into a call.
func touchesWord(expression string, places [][]int) bool {
	return slices.ContainsFunc(places, func(place []int) bool {
		word := lastWord.FindString(expression[:place[0]])
		return word != "" && strings.TrimSpace(word) != "in"
	})
}

func literalName(index int) string { return literalPrefix + strconv.Itoa(index) }
