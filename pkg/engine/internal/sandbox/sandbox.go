// Package sandbox renders Go templates with Sprig's deterministic functions, within fixed bounds
// of time and memory.
package sandbox

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"text/template"
	"text/template/parse"

	"k8s.io/apimachinery/pkg/runtime"
)

const (
	// maxSteps bounds writes, of which each loop iteration and template call makes one.
	maxSteps = 10_000
	// maxOutput bounds the rendered text, in bytes.
	maxOutput = 16 << 10
	// maxVolume bounds all that functions return during one rendering, in about bytes.
	maxVolume = 1 << 20
)

var (
	errSteps  = fmt.Errorf("the template takes more than %d steps", maxSteps)
	errOutput = fmt.Errorf("the template writes more than %d KiB", maxOutput>>10)
	errVolume = fmt.Errorf("the template builds more than %d MiB of values", maxVolume>>20)
)

// writers are Sprig's functions that write into their argument.
var writers = regexp.MustCompile(`\b(set|unset|(m|mustM)erge(Overwrite)?)\b`)

// Check reports a syntax error or an unknown function.
func Check(text string) error {
	_, err := (&run{}).parse(text)
	return err
}

// Render renders text over data, which holds decoded JSON. A missing key is an error, unless
// index looks it up and the result is not printed as it is.
func Render(text string, data map[string]any) (string, error) {
	r := &run{}
	parsed, err := r.parse(text)
	if err != nil {
		return "", err
	}
	for _, defined := range parsed.Templates() {
		countSteps(defined.Root)
	}
	if writers.MatchString(text) {
		data = runtime.DeepCopyJSON(data)
	}
	if err := parsed.Execute(r, data); err != nil {
		return "", err
	}
	// text/template prints a null as if it were a value.
	if strings.Contains(r.output.String(), "<no value>") {
		return "", errors.New("the template prints a value that is missing")
	}
	return r.output.String(), nil
}

// run is the budget of one rendering, and its output.
type run struct {
	output        strings.Builder
	steps, volume int
}

func (r *run) parse(text string) (*template.Template, error) {
	return template.New("").Option("missingkey=error").Funcs(r.functions(text)).Parse(text)
}

func (r *run) Write(text []byte) (int, error) {
	r.steps++
	if r.steps > maxSteps {
		return 0, errSteps
	}
	if r.output.Len()+len(text) > maxOutput {
		return 0, errOutput
	}
	return r.output.Write(text)
}

// countSteps starts every body with an empty text. text/template has no step limit, but this way
// a loop or a recursion that prints nothing still calls Write, which can stop it.
func countSteps(body *parse.ListNode) {
	if body == nil {
		return
	}
	for _, node := range body.Nodes {
		var branch *parse.BranchNode
		switch node := node.(type) {
		case *parse.IfNode:
			branch = &node.BranchNode
		case *parse.RangeNode:
			branch = &node.BranchNode
		case *parse.WithNode:
			branch = &node.BranchNode
		default:
			continue
		}
		countSteps(branch.List)
		countSteps(branch.ElseList)
	}
	body.Nodes = append([]parse.Node{&parse.TextNode{NodeType: parse.NodeText}}, body.Nodes...)
}
