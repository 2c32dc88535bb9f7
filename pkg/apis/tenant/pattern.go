package tenant

import (
	"fmt"
	"regexp/syntax"
)

// MaxPatternSize bounds the memory of one compiled regular expression. Its length does not:
// compiling unrolls repeats, so that the 13 characters of [a-z]{1,1000} take 130 KB.
const MaxPatternSize = 1 << 20

// ErrPatternSize is the error for an expression over that bound.
var ErrPatternSize = fmt.Errorf("would take more than %d MiB once compiled; use + or * in place of a counted repeat", MaxPatternSize>>20)

// PatternSize estimates the bytes that the compiled expression takes. It fails for one that is
// malformed or over MaxPatternSize.
func PatternSize(expression string) (int, error) {
	const overhead = 1 << 10
	if len(expression) > MaxPatternSize/instructionSize {
		return 0, ErrPatternSize
	}
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return 0, err
	}
	size := overhead + compiledSize(parsed)
	// A short program may get a second, faster form with a table for each instruction.
	if size < onePassSize {
		size *= 3
	}
	if size > MaxPatternSize {
		return 0, ErrPatternSize
	}
	return size, nil
}

const (
	instructionSize = 64
	runeSize        = 8
	onePassSize     = 1000 * instructionSize
)

func compiledSize(pattern *syntax.Regexp) int {
	size := instructionSize + len(pattern.Rune)*runeSize
	if pattern.Op == syntax.OpLiteral {
		size = len(pattern.Rune) * instructionSize
	}
	for _, sub := range pattern.Sub {
		size += compiledSize(sub)
	}
	return size * max(1, pattern.Min, pattern.Max)
}
