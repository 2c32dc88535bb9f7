// Package internal has only this test, which holds the folders to the order in docs/architecture.md.
package internal

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

// layers may import themselves, and the layers before them.
var layers = []string{
	"pkg/apis", "pkg/generated", "pkg/expression", "pkg/engine", "pkg/registry", "pkg/testenv",
	"internal/version", "internal/kinds", "internal/state", "internal/forecast", "internal/claims",
	"internal/ask", "internal/velero", "internal/kubectl", "internal/server",
}

// clients are the layers that the server must not link.
var clients = []string{"internal/ask", "internal/velero", "internal/kubectl"}

func layerOf(path string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return strings.HasPrefix(path+"/", layer+"/") })
}

func TestImportsRunOneWay(t *testing.T) {
	root := os.DirFS("..")
	for _, top := range []string{"pkg", "internal"} {
		err := fs.WalkDir(root, top, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), "../"+path, nil, parser.ImportsOnly)
			if err != nil {
				return err
			}
			own := layerOf(path)
			if own < 0 {
				t.Fatalf("%s is in no layer", path)
			}
			for _, imported := range file.Imports {
				target := strings.TrimPrefix(strings.Trim(imported.Path.Value, `"`), "github.com/claimcheck/claimcheck/")
				if other := layerOf(target); other > own || other >= 0 && layers[own] == "internal/server" && slices.Contains(clients, layers[other]) {
					t.Errorf("%s imports %s", path, target)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}
