package manifest

import (
	"strconv"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
)

// Source returns the place where the object starts.
func (d *Document) Source() Source {
	if d.isItem && d.tree() != nil {
		return Source{d.File, d.linesBefore + d.tree().Line}
	}
	return Source{d.File, d.line}
}

// At returns the place of a field such as "spec.rules[0].enforce", or of the nearest one above it.
func (d *Document) At(path string) Source {
	source, node := d.Source(), d.tree()
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		key, value := entry(node, step)
		if value == nil {
			break
		}
		source.Line, node = d.linesBefore+key.Line, value
	}
	return source
}

func (d *Document) problemAt(path, message string) Problem { return Problem{d.At(path), message} }

func child(node *yamlv3.Node, step string) *yamlv3.Node {
	_, value := entry(node, step)
	return value
}

// entry returns a map's key and value, or a list's element as both.
func entry(node *yamlv3.Node, step string) (key, value *yamlv3.Node) {
	if node == nil {
		return nil, nil
	}
	if index, err := strconv.Atoi(step); err == nil && node.Kind == yamlv3.SequenceNode && index >= 0 && index < len(node.Content) {
		return node.Content[index], node.Content[index]
	}
	for i := 0; node.Kind == yamlv3.MappingNode && i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == step {
			return node.Content[i], node.Content[i+1]
		}
	}
	return nil, nil
}

// noTree is for a document that stands in no file.
func noTree() *yamlv3.Node { return nil }
