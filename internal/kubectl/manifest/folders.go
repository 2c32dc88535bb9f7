package manifest

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// expand returns the path itself or, for a folder, the manifests anywhere below it.
func expand(path string) ([]string, Problems) {
	if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
		// Opening the file gives the error.
		return []string{path}, nil
	}
	w := walk{entered: sets.New[string]()}
	w.folder(path)
	if len(w.files)+len(w.problems) == 0 {
		return nil, Problems{{Source{File: path}, "the folder has no .yaml, .yml or .json file"}}
	}
	return w.files, w.problems
}

// walk follows links, which fs.WalkDir does not, and enters each folder once.
type walk struct {
	entered  sets.Set[string]
	files    []string
	problems Problems
}

func (w *walk) folder(path string) {
	absolute, absErr := filepath.Abs(path)
	resolved, linkErr := filepath.EvalSymlinks(absolute)
	if w.entered.Has(resolved) {
		return
	}
	entries, readErr := os.ReadDir(path)
	if err := cmp.Or(absErr, linkErr, readErr); err != nil {
		w.problems = append(w.problems, fileProblem(path, err))
		return
	}
	w.entered.Insert(resolved)
	for _, entry := range entries {
		w.entry(filepath.Join(path, entry.Name()))
	}
}

func (w *walk) entry(path string) {
	name := filepath.Base(path)
	extension, hidden := strings.ToLower(filepath.Ext(name)), strings.HasPrefix(name, ".")
	// macOS keeps a file's attributes in one whose name starts with "._".
	isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, extension) && !strings.HasPrefix(name, "._")
	switch info, err := os.Stat(path); {
	case err != nil && (isManifest || extension == ""):
		// A link that leads nowhere may have been meant for a folder.
		w.problems = append(w.problems, fileProblem(path, err))
	case err != nil:
	case info.IsDir() && !hidden:
		w.folder(path)
	case info.IsDir() || !isManifest:
	case info.Mode().IsRegular():
		w.files = append(w.files, path)
	default:
		w.problems = append(w.problems, Problem{Source{File: path}, "not a regular file; to read a pipe, name it with -f"})
	}
}
