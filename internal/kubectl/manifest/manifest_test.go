package manifest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/claimcheck/claimcheck/test/cost"
)

const (
	claimYAML = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata:\n  name: a\nspec:\n  volumeName: pv\n"
	claimJSON = `{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "a", "annotations": {"x": "\ud83d\ude00\/"}}}`
)

var (
	aliasBomb   = "kind: List\nitems: [&a " + strings.Repeat("x", 100_000) + strings.Repeat(", *a", 3000) + "]"
	nestedLists = strings.Repeat(`{"kind":"List","items":[`, 4900) + strings.Repeat("]}", 4900)
)

// summarise gives "name@line" for each object, and then each problem.
func summarise(text string) string {
	documents, unread := Read([]string{"-"}, strings.NewReader(text))
	objects, undecoded := Objects(documents, DescribesCluster)
	var parts []string
	for _, object := range objects {
		parts = append(parts, fmt.Sprintf("%s@%d", object.GetName(), object.Document.Source().Line))
	}
	for _, problem := range append(unread, undecoded...) {
		parts = append(parts, problem.Error())
	}
	return strings.Join(parts, " | ")
}

func TestForms(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(claimYAML, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	item := "- " + strings.ReplaceAll(strings.TrimSpace(claimYAML), "\n", "\n  ") + "\n"
	for name, test := range map[string]struct{ text, want string }{
		"nothing":           {"", ""},
		"comments between":  {"# one\n---\n\n--- # two\n# three\n" + claimYAML + "...\n---\n" + claimYAML + "---", "a@6 | a@14"},
		"CRLF":              {strings.ReplaceAll("---\n"+claimYAML+"---\n"+claimYAML, "\n", "\r\n"), "a@2 | a@9"},
		"CR":                {strings.ReplaceAll("# one\n"+claimYAML+"---\n"+claimYAML, "\n", "\r"), "a@2 | a@9"},
		"a BOM":             {"\ufeff" + claimYAML, "a@1"},
		"UTF-16":            {utf16, "a@1"},
		"a directive":       {"%YAML 1.1\n---\n" + claimYAML, "a@3"},
		"flow style":        {"--- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}}", "a@1"},
		"a JSON stream":     {"\n" + claimJSON + "\n\n\t" + claimJSON, "a@2 | a@4"},
		"a List":            {"apiVersion: v1\nitems:\n" + item + item + "kind: List\n", "a@3 | a@9"},
		"a List's comment":  {"apiVersion: v1\nitems:\n" + item + "# two\n" + item + "kind: List\n", "a@3 | a@10"},
		"a List's alias":    {"apiVersion: v1\nkind: List\nitems:\n- &a {kind: Namespace, metadata: {name: a}}\n- *a\n", "a@4 | a@5"},
		"a dash in quotes":  {"apiVersion: v1\nkind: List\nitems:\n- {kind: Namespace, metadata: {name: \"a\n- b\"}}\n", "a - b@4"},
		"items of no List":  {"apiVersion: example.com/v1\nkind: Basket\nitems:\n" + item, ""},
		"a typed YAML list": {"apiVersion: v1\nkind: NamespaceList\nitems:\n- metadata: {name: a}\n\n- metadata:\n    name: b", "a@4 | b@6"},
		"an empty List":     {"{apiVersion: v1, kind: List, items: null}", ""},
		"a typed list":      {"{\"apiVersion\":\"v1\",\"kind\":\"PersistentVolumeClaimList\",\"items\":[\n\t{\"metadata\":{\"name\":\"a\"}}]}", "a@2"},
		"a newer status":    {claimYAML + "status: {phase: Bound, future: 1}", "a@1"},
		"a merge override":  {"base: 1\n---\napiVersion: v1\nkind: Namespace\nmetadata: {name: a, labels: &l {x: 2024-01-01}, annotations: {<<: *l, x: b}}", "a@3"},
		"other kinds":       {"apiVersion: example.com/v1\nkind: Job\nspec: {a: 1, a: 2}\n---\nreplicas: 3", ""},

		"a misspelt field":      {"---\n" + strings.Replace(claimYAML, "volumeName", "volumename", 1), `stdin:7: unknown field "spec.volumename"`},
		"one in a List":         {"apiVersion: v1\nkind: List\nitems:\n" + item + strings.Replace(item, "volumeName", "x", 1), `a@4 | stdin:15: unknown field "spec.x"`},
		"a wrong type":          {strings.Replace(claimYAML, "pv", "[pv]", 1), "stdin:6: spec.volumeName: found array, expected string"},
		"a misspelt kind":       {strings.Replace(claimYAML, "Persistent", "Persistant", 1), `stdin:2: v1 has no kind "PersistantVolumeClaim"`},
		"an unknown apiVersion": {"kind: ResourceClaim\napiVersion: resource.k8s.io/v1beta1", `stdin:2: unknown apiVersion "resource.k8s.io/v1beta1" for a ResourceClaim; use resource.k8s.io/v1 or resource.k8s.io/v1beta2`},
		"a kind in lower case":  {"apiVersion: apps/v1\nkind: Statefulset", `stdin:2: unknown kind "Statefulset"; use StatefulSet`},
		"a misspelt workload":   {"apiVersion: apps/v1\nkind: StatfulSet", `stdin:2: apps/v1 has no kind "StatfulSet"`},
		"a misspelt group":      {"apiVersion: apps.k8s.io/v1\nkind: StatefulSet", `stdin:1: unknown apiVersion "apps.k8s.io/v1" for a StatefulSet; use apps/v1`},
		"no kind":               {"metadata: {name: a}", "stdin:1: the object has no kind"},
		"no name":               {"apiVersion: v1\nkind: PersistentVolumeClaim", "stdin:1: the PersistentVolumeClaim has no metadata.name"},
		"a repeated field":      {claimYAML + "  volumeName: other", `stdin:7: invalid YAML: mapping key "volumeName" already defined at line 6`},
		"a missing marker":      {claimYAML + "apiVersion: v1\nkind: Service", `stdin:7: invalid YAML: mapping key "apiVersion" already defined at line 1; is a "---" missing?`},
		"a costly quantity":     {claimYAML + "  resources:\n    requests: {storage: '1e-999999999'}", "stdin:8: spec.resources.requests.storage: a quantity may have at most 64 characters, and an exponent of at most 2 digits"},
		"aliases":               {claimYAML + "---\n" + aliasBomb, "stdin:8: the file's aliases expand it by more than 2445 KiB; write the values out, or split the file"},
		"nested Lists":          {nestedLists, "stdin:1: Lists are nested more than 8 deep"},
		"broken YAML":           {claimYAML + "---\na: b\n\tc: d\n---\n" + claimYAML, "a@1 | a@11 | stdin:9: invalid YAML: found a tab character that violates indentation"},
	} {
		if got := summarise(test.text); got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, test.want)
		}
	}
}

func TestADumpIsReadItemByItem(t *testing.T) {
	item := "- " + strings.ReplaceAll(strings.TrimSpace(claimYAML), "\n", "\n  ") + "\n"
	dump := "apiVersion: v1\nitems:\n" + strings.Repeat(item, 3) + "kind: List\nmetadata:\n  resourceVersion: \"\"\n"
	if pieces := cutLists(split([]byte(dump))); len(pieces) != 3 {
		t.Errorf("the parser gets it in %d pieces", len(pieces))
	}
}

func TestFolders(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a.yaml", "deep/b.YML", "c.json", "README.md", ".git/d.yaml", "._a.yaml"} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(claimJSON), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	documents, problems := Read([]string{dir, "absent.yaml", t.TempDir()}, nil)
	if len(documents) != 3 || len(problems) != 2 || problems[0].Error() != "absent.yaml: no such file or directory" {
		t.Errorf("got %d documents, and %v", len(documents), problems)
	}
}

func TestLinksAndPipesInAFolder(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	if err := errors.Join(
		os.WriteFile(filepath.Join(elsewhere, "a.yaml"), []byte(claimYAML), 0o600),
		os.Symlink(elsewhere, filepath.Join(dir, "base")), os.Symlink(elsewhere, filepath.Join(dir, "same")), os.Symlink(dir, filepath.Join(elsewhere, "loop")),
		os.Symlink("absent", filepath.Join(dir, "dangling")), exec.CommandContext(t.Context(), "mkfifo", filepath.Join(dir, "pipe.yaml")).Run(),
	); err != nil {
		t.Fatal(err)
	}
	documents, problems := Read([]string{dir, filepath.Join(dir, "pipe.yaml")}, nil)
	const want = "dangling: no such file or directory\npipe.yaml: not a regular file; to read a pipe, name it with -f\npipe.yaml: it did not open within 5s; is it a pipe that nothing writes to?"
	if got := strings.ReplaceAll(problems.Err().Error(), dir+"/", ""); len(documents) != 1 || got != want {
		t.Errorf("got %d documents, and:\n%s", len(documents), got)
	}
}

// FuzzParse holds that no text crashes the reader or costs out of proportion, and that every line
// it names is in the text.
func FuzzParse(f *testing.F) {
	f.Add(claimYAML + "---\n" + claimJSON)
	f.Add("apiVersion: v1\nkind: List\nitems: [&a {kind: Namespace, metadata: {name: a, x: 1}}, *a, null]")
	f.Add(claimYAML + "  resources: {requests: {storage: '1e-999999999', other: 5e9}}")
	f.Add("a: &a [x, x, x]\nb: &b [*a, *a, *a]\nc: &c {k: *b, l: *b}\nkind: List\nitems: [{<<: *c}, *c, *c]")
	f.Add(aliasBomb)
	f.Add(nestedLists)
	f.Fuzz(func(t *testing.T, text string) {
		var unread, undecoded Problems
		cost.Within(t, 64<<20+3000*len(text), func() {
			var documents []*Document
			documents, unread = Parse("f", []byte(text))
			_, undecoded = Objects(documents, DescribesCluster)
		})
		lines := 2 + len(text) - len(strings.NewReplacer("\n", "", "\r", "", "\u0085", "", "\u2028", "", "\u2029", "").Replace(text))
		for _, problem := range append(unread, undecoded...) {
			if problem.Source.Line < 1 || problem.Source.Line > lines {
				t.Errorf("%v, in a text of %d lines", problem, lines)
			}
		}
	})
}
