package bounds

import (
	"bytes"

	"go.yaml.in/yaml/v3"
)

// Size is that of a document, or of a part of one.
type Size struct{ Bytes, Values int }

// endless stands for any size that no limit allows, and keeps sums from overflowing.
const endless = 1 << 30

// AliasExpansion returns what the aliases of a YAML document add to it, without expanding them.
// A document that does not parse is an error, since
// another parser might still expand it.
func AliasExpansion(document []byte) (Size, error) {
	if !bytes.Contains(document, []byte("*")) || !bytes.Contains(document, []byte("&")) {
		return Size{}, nil
	}
	var root yaml.Node
	if err := yaml.Unmarshal(document, &root); err != nil {
		return Size{}, err
	}
	m := measurer{anchors: map[*yaml.Node]Size{}}
	m.measure(&root)
	return m.added, nil
}

type measurer struct {
	// anchors holds the full size of each anchored node that has ended.
	anchors map[*yaml.Node]Size
	added   Size
}

// measure returns the size of the node with its aliases expanded.
func (m *measurer) measure(node *yaml.Node) Size {
	if node.Kind == yaml.AliasNode {
		size, ended := m.anchors[node.Alias]
		if !ended {
			size = Size{endless, endless}
		}
		m.added = m.added.plus(size)
		return size
	}
	const punctuation = len(`"",`)
	size := Size{Bytes: len(node.Value) + punctuation, Values: 1}
	for _, child := range node.Content {
		size = size.plus(m.measure(child))
	}
	if node.Anchor != "" {
		m.anchors[node] = size
	}
	return size
}

func (e Size) plus(other Size) Size {
	return Size{min(e.Bytes+other.Bytes, endless), min(e.Values+other.Values, endless)}
}
