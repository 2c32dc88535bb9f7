package manifest

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	yamlv3 "go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/claimcheck/claimcheck/pkg/apis/bounds"
)

// Document is one object of a file, with Lists taken apart.
type Document struct {
	metav1.TypeMeta
	// Name is metadata.name, if that is text.
	Name string
	File string
	JSON []byte

	// line is where the object starts or, for an item, its list.
	line   int
	isItem bool
	// tree gives the object's YAML nodes, or nil. They are large, and only lines need them.
	tree func() *yamlv3.Node
	// linesBefore is what to add to a node's line.
	linesBefore int
	// repeatedKey matters only if the object is read.
	repeatedKey *Problem
}

// lineEnds are YAML's three.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

const (
	// Aliases may add aliasAllowance bytes to a file, and aliasGrowth times its size.
	aliasAllowance = 256 << 10
	aliasGrowth    = 20
	// bytesPerValue is about what a value takes as YAML nodes, however short it is.
	bytesPerValue = 16
	// maxListDepth is there because each level of Lists reads all below it again.
	maxListDepth = 8
)

// Parse returns the objects in a file's text. An empty List counts as one, of a kind that is passed over.
func Parse(file string, text []byte) ([]*Document, Problems) {
	chunks, aliasBudget := split([]byte(lineEnds.Replace(string(text)))), aliasAllowance+aliasGrowth*len(text)
	// A YAML parser takes 30 times the size of what it reads at once. So a List is read item by
	// item, unless the items do not stand alone, as when one has an alias of another.
	if pieces := cutLists(chunks); len(pieces) > len(chunks) {
		if documents, problems := parseChunks(file, pieces, aliasBudget); len(problems) == 0 {
			return documents, nil
		}
	}
	return parseChunks(file, chunks, aliasBudget)
}

func parseChunks(file string, chunks []chunk, aliasBudget int) ([]*Document, Problems) {
	if problem := checkAliases(file, chunks, aliasBudget); problem != nil {
		return nil, Problems{*problem}
	}
	return inParallel(chunks, func(c chunk) ([]*Document, Problems) { return c.parse(file) })
}

// inParallel reads each input on all cores, and joins what comes of them in their order.
func inParallel[In, Out any](inputs []In, read func(In) ([]Out, Problems)) ([]Out, Problems) {
	outputs, problems := make([][]Out, len(inputs)), make([]Problems, len(inputs))
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), len(inputs), func(i int) {
		outputs[i], problems[i] = read(inputs[i])
	})
	return slices.Concat(outputs...), slices.Concat(problems...)
}

// checkAliases refuses a file that a few aliases would blow up. It marks the chunks that it cannot measure.
func checkAliases(file string, chunks []chunk, budget int) *Problem {
	left := budget
	for i := range chunks {
		c := &chunks[i]
		if c.isJSON {
			continue
		}
		var added bounds.Size
		added, c.unmeasured = bounds.AliasExpansion(c.text)
		left -= added.Bytes + added.Values*bytesPerValue
		if left < 0 {
			return &Problem{Source{file, c.firstLine()}, fmt.Sprintf("the file's aliases expand it by more than %d KiB; write the values out, or split the file", budget>>10)}
		}
	}
	return nil
}

func (c chunk) parse(file string) ([]*Document, Problems) {
	d := &Document{File: file, line: c.firstLine(), JSON: c.text, linesBefore: c.linesBefore}
	if d.line == 0 {
		return nil, nil
	}
	d.tree = sync.OnceValue(func() *yamlv3.Node {
		var root yamlv3.Node
		if yamlv3.Unmarshal(c.text, &root) != nil || len(root.Content) == 0 {
			return nil
		}
		return root.Content[0]
	})
	if c.unmeasured != nil {
		return nil, Problems{d.yamlProblem(c.unmeasured)}
	}
	if !c.isJSON {
		var err error
		// This is kubectl's own reading of YAML, in which "yes" is true and a date is a string.
		if d.JSON, err = yaml.YAMLToJSONStrict(c.text); err != nil {
			if d.JSON, err = yaml.YAMLToJSON(c.text); err != nil {
				return nil, Problems{d.yamlProblem(err)}
			}
			// Overriding a merged key fails the strict reading too, and is no mistake.
			if tree := d.tree(); tree != nil {
				if err := tree.Decode(new(any)); err != nil {
					d.repeatedKey = new(d.yamlProblem(err))
				}
			}
		}
	}
	return d.flatten(c.itemType, 0)
}

var yamlLine = regexp.MustCompile(`line (\d+):? ?`)

// yamlProblem turns the parser's line numbers into the file's.
func (d *Document) yamlProblem(err error) Problem {
	problem, located := Problem{Source: d.Source()}, false
	message := strings.NewReplacer("yaml: ", "", "unmarshal errors:\n  ", "").Replace(err.Error())
	message, _, _ = strings.Cut(message, "\n")
	problem.Message = "invalid YAML: " + yamlLine.ReplaceAllStringFunc(message, func(match string) string {
		line, _ := strconv.Atoi(yamlLine.FindStringSubmatch(match)[1])
		if located {
			return "line " + strconv.Itoa(line+d.linesBefore)
		}
		problem.Source.Line, located = line+d.linesBefore, true
		return ""
	})
	return problem
}

// flatten returns the document, or the items of a list. Those of a typed list may lack their kind.
func (d *Document) flatten(inherited metav1.TypeMeta, depth int) (documents []*Document, problems Problems) {
	header := struct {
		metav1.TypeMeta
		Items    json.RawMessage `json:"items"`
		Metadata *struct {
			Name json.RawMessage `json:"name"`
		} `json:"metadata"`
		Spec json.RawMessage `json:"spec"`
	}{TypeMeta: inherited}
	if err := kjson.UnmarshalCaseSensitivePreserveInts(d.JSON, &header); err != nil {
		return nil, Problems{{d.Source(), "not a Kubernetes object: it must be a map, with text in apiVersion and kind and a map in metadata"}}
	}
	d.TypeMeta = header.TypeMeta
	if header.Metadata != nil {
		_ = json.Unmarshal(header.Metadata.Name, &d.Name) // Decoding the object reports a bad name.
	}
	if d.Kind == "" && strings.HasPrefix(strings.ToLower(filepath.Base(d.File)), "kustomization.") {
		d.APIVersion, d.Kind = "kustomize.config.k8s.io/v1beta1", "Kustomization"
	}
	itemKind, isList := strings.CutSuffix(d.Kind, "List")
	switch {
	case d.repeatedKey != nil && (isList || strings.Contains(d.repeatedKey.Message, `"kind"`) || strings.Contains(d.repeatedKey.Message, `"apiVersion"`)):
		return nil, Problems{{d.repeatedKey.Source, d.repeatedKey.Message + `; is a "---" missing?`}}
	case d.Kind == "" && (header.Metadata != nil || header.Spec != nil || header.Items != nil):
		return nil, Problems{{d.Source(), "the object has no kind"}}
	case d.Kind == "":
		// Folders of manifests also hold the likes of values.yaml.
		return nil, nil
	case !isList || header.Items == nil:
		return []*Document{d}, nil
	case depth == maxListDepth:
		return nil, Problems{{Source{d.File, d.line}, fmt.Sprintf("Lists are nested more than %d deep", maxListDepth)}}
	}

	var items []json.RawMessage
	if json.Unmarshal(header.Items, &items) != nil {
		return nil, Problems{d.problemAt("items", "items must be a list")}
	}
	if len(items) == 0 {
		return []*Document{d}, nil
	}
	for i, encoded := range items {
		item := &Document{File: d.File, line: d.line, isItem: true, JSON: encoded, linesBefore: d.linesBefore}
		item.tree = func() *yamlv3.Node { return child(child(d.tree(), "items"), strconv.Itoa(i)) }
		found, failures := item.flatten(metav1.TypeMeta{APIVersion: d.APIVersion, Kind: itemKind}, depth+1)
		documents, problems = append(documents, found...), append(problems, failures...)
	}
	return documents, problems
}
