// Package manifest reads Kubernetes objects from the files that people have, and knows the file
// and line of each.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 256 << 20

// Source is a place in a file. Line is 0 for the file as a whole.
type Source struct {
	File string
	Line int
}

func (s Source) String() string {
	if s.Line == 0 {
		return s.File
	}
	return fmt.Sprintf("%s:%d", s.File, s.Line)
}

// MarshalText gives "file:line".
func (s Source) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Problem is something to say about a place.
type Problem struct {
	Source  Source `json:"source,omitzero"`
	Message string `json:"message"`
}

func (p Problem) Error() string {
	if p.Source.File == "" {
		return p.Message
	}
	return p.Source.String() + ": " + p.Message
}

// Problems is a list that can stand as one error.
type Problems []Problem

// Err is nil for an empty list.
func (list Problems) Err() error {
	errs := make([]error, len(list))
	for i := range list {
		errs[i] = list[i]
	}
	return errors.Join(errs...)
}

// Read returns the documents of files, of the YAML and JSON files anywhere below folders, and of
// stdin for "-". What cannot be read becomes a problem, and the rest is still returned.
func Read(paths []string, stdin io.Reader) (documents []*Document, problems Problems) {
	for _, path := range paths {
		files, err := expand(path)
		if err != nil {
			problems = append(problems, fileProblem(path, err))
		}
		for _, file := range files {
			text, err := readText(file, stdin)
			if file == "-" {
				file = "stdin"
			}
			if err != nil {
				problems = append(problems, fileProblem(file, err))
				continue
			}
			parsed, failures := Parse(file, text)
			documents, problems = append(documents, parsed...), append(problems, failures...)
		}
	}
	return documents, problems
}

func fileProblem(file string, err error) Problem {
	if located, ok := errors.AsType[*fs.PathError](err); ok && located.Path == file {
		err = located.Err
	}
	return Problem{Source{File: file}, err.Error()}
}

func expand(path string) (files []string, _ error) {
	if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
		return []string{path}, nil //nolint:nilerr // Opening the file gives the error.
	}
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.IsDir() && !strings.HasPrefix(entry.Name(), "._") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = errors.New("the folder has no .yaml, .yml or .json file")
	}
	return files, err
}

func readText(path string, input io.Reader) ([]byte, error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		input = file
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("the file is larger than %d MiB; split it", maxFileBytes>>20)
	}
	return text, err
}
