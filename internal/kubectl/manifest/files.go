// Package manifest reads Kubernetes objects from the files that people have, and knows the file
// and line of each.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes = 256 << 20
	openTimeout  = 5 * time.Second
)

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
		files, failures := expand(path)
		problems = append(problems, failures...)
		for _, file := range files {
			text, err := readText(file, stdin)
			if err != nil {
				problems = append(problems, fileProblem(displayName(file), err))
				continue
			}
			parsed, failures := Parse(displayName(file), text)
			documents, problems = append(documents, parsed...), append(problems, failures...)
		}
	}
	return documents, problems
}

// ReadSome is Read for input that must hold something: a generator that fails prints nothing, and
// that must not pass for a deploy without claims.
func ReadSome(paths []string, stdin io.Reader) (documents []*Document, problems Problems) {
	for _, path := range paths {
		found, failures := Read([]string{path}, stdin)
		if len(found)+len(failures) == 0 {
			failures = Problems{{Source{File: displayName(path)}, "there is no Kubernetes object in it; did the command that writes it fail?"}}
		}
		documents, problems = append(documents, found...), append(problems, failures...)
	}
	return documents, problems
}

func displayName(path string) string {
	if path == "-" {
		return "stdin"
	}
	return path
}

func fileProblem(file string, err error) Problem {
	if located, ok := errors.AsType[*fs.PathError](err); ok && located.Path == file {
		err = located.Err
	}
	return Problem{Source{File: file}, err.Error()}
}

func readText(path string, input io.Reader) ([]byte, error) {
	if path != "-" {
		file, err := open(path)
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

// open gives up on a named pipe that nobody writes to, for which os.Open would wait for ever.
func open(path string) (*os.File, error) {
	type opened struct {
		file *os.File
		err  error
	}
	result := make(chan opened, 1)
	go func() {
		file, err := os.Open(path)
		result <- opened{file, err}
	}()
	select {
	case o := <-result:
		return o.file, o.err
	case <-time.After(openTimeout):
		return nil, fmt.Errorf("it did not open within %s; is it a pipe that nothing writes to?", openTimeout)
	}
}
