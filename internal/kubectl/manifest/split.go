package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/claimcheck/claimcheck/pkg/apis/bounds"
)

// chunk is the text of one YAML document or JSON value.
type chunk struct {
	text        []byte
	linesBefore int
	isJSON      bool
	// unmeasured is the parser's error for a chunk whose aliases could not be measured.
	unmeasured error
	// itemType is what an item that was cut out of a List inherits from it.
	itemType metav1.TypeMeta
}

// split cuts a stream of JSON values apart, and anything else at YAML's document markers.
func split(text []byte) (chunks []chunk) {
	decoder, start, lines := json.NewDecoder(bytes.NewReader(text)), 0, 0
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return chunks
		} else if err != nil {
			return splitYAML(text)
		}
		end := int(decoder.InputOffset())
		chunks = append(chunks, chunk{text: text[start:end], linesBefore: lines, isJSON: true})
		start, lines = end, lines+bytes.Count(text[start:end], []byte("\n"))
	}
}

var documentMarker = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)

func splitYAML(text []byte) (chunks []chunk) {
	start, startLine, offset, number := 0, 0, 0, 0
	for line := range bytes.Lines(text) {
		if (line[0] == '-' || line[0] == '.') && documentMarker.Match(line) {
			chunks = append(chunks, chunk{text: text[start:offset], linesBefore: startLine})
			start, startLine = offset+len("---"), number
		}
		offset, number = offset+len(line), number+1
	}
	return append(chunks, chunk{text: text[start:], linesBefore: startLine})
}

// firstLine is that of the first content, or 0 if there is none.
func (c chunk) firstLine() int {
	number := c.linesBefore
	for line := range bytes.Lines(c.text) {
		number++
		line = bytes.TrimSpace(line)
		if len(line) > 0 && line[0] != '#' && line[0] != '%' {
			return number
		}
	}
	return 0
}

// cutLists replaces each List that is laid out as kubectl prints one with its items.
func cutLists(chunks []chunk) (pieces []chunk) {
	for _, c := range chunks {
		items := c.items()
		if len(items) == 0 {
			items = []chunk{c}
		}
		pieces = append(pieces, items...)
	}
	return pieces
}

// items returns nothing unless the chunk is a List whose items start in the first column.
func (c chunk) items() (items []chunk) {
	head, body, found := bytes.Cut(c.text, []byte("\nitems:\n"))
	if !found || !bytes.HasPrefix(body, []byte("- ")) {
		return nil
	}
	number := c.linesBefore + bytes.Count(head, []byte("\n")) + 2
	for line := range bytes.Lines(body) {
		if item, starts := bytes.CutPrefix(line, []byte("- ")); starts {
			items = append(items, chunk{text: slices.Concat([]byte("  "), item), linesBefore: number})
		} else if line[0] == ' ' || line[0] == '\n' {
			last := &items[len(items)-1]
			last.text = append(last.text, line...)
		} else {
			break
		}
		number, body = number+1, body[len(line):]
	}
	itemType, isList := itemTypeOf(slices.Concat(head, []byte("\nitems: []\n"), body))
	if !isList {
		return nil
	}
	for i := range items {
		items[i].itemType = itemType
	}
	return items
}

// itemTypeOf reads what is left of a List once its items are cut out.
func itemTypeOf(rest []byte) (_ metav1.TypeMeta, isList bool) {
	var list struct {
		metav1.TypeMeta
		Items []json.RawMessage `json:"items"`
	}
	if added, err := bounds.AliasExpansion(rest); err != nil || added.Values > 0 {
		return list.TypeMeta, false
	}
	encoded, err := yaml.YAMLToJSONStrict(rest)
	// With other items than the empty list, the line that was taken for their key is part of some text.
	if err != nil || kjson.UnmarshalCaseSensitivePreserveInts(encoded, &list) != nil || list.Items == nil || len(list.Items) > 0 {
		return list.TypeMeta, false
	}
	list.Kind, isList = strings.CutSuffix(list.Kind, "List")
	return list.TypeMeta, isList
}
