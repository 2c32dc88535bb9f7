// Package kit is what the tests against a real control plane share.
package kit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/claimcheck/claimcheck/pkg/testenv"
)

func init() { controllerlog.SetLogger(logr.Discard()) }

// Main runs a package's tests on one environment.
func Main(m *testing.M, env *testenv.Environment) {
	err := env.Start(context.Background())
	if err == nil {
		err = env.Apply(context.Background(), editors)
	}
	code := 1
	if err == nil {
		code = m.Run()
	}
	if err := errors.Join(err, env.Stop()); err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

// StartControlPlane starts the environment without claimcheck, for the length of the test.
func StartControlPlane(t *testing.T, env *testenv.Environment) {
	t.Helper()
	t.Cleanup(func() { Must(t, env.Stop()) })
	Must(t, env.StartControlPlane(t.Context()))
	Must(t, env.Apply(t.Context(), editors))
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until check returns nil.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(90 * time.Second)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting: %v", err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// Find returns an error unless the text holds the part.
func Find(text, part string) error {
	if !strings.Contains(text, part) {
		return fmt.Errorf("missing %q in:\n%s", part, text)
	}
	return nil
}

// Contains fails the test unless the text holds every part.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err := Find(text, part); err != nil {
			t.Error(err)
		}
	}
}

// Lacks fails the test if the text holds any part.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("unexpected %q in:\n%s", part, text)
		}
	}
}

// Parse reads YAML strictly.
func Parse[T any](t testing.TB, text string) *T {
	t.Helper()
	parsed := new(T)
	Must(t, yaml.UnmarshalStrict([]byte(text), parsed))
	return parsed
}

// Path returns the absolute path of a file of the repository.
func Path(relative string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", relative)
}

// Read returns a file's text.
func Read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	Must(t, err)
	return string(text)
}

// Shell runs real programs with one kubeconfig.
type Shell struct {
	T          testing.TB
	Kubeconfig string
	Dir, Stdin string
	Env        []string
}

// With returns a shell whose programs read the text.
func (s Shell) With(stdin string) Shell {
	s.Stdin = stdin
	return s
}

// Try returns standard output and error together, and the exit status. A missing program fails the test.
func (s Shell) Try(program string, args ...string) (string, int) {
	s.T.Helper()
	command := exec.CommandContext(s.T.Context(), program, args...)
	var output bytes.Buffer
	command.Dir, command.Stdin, command.Stdout, command.Stderr = s.Dir, strings.NewReader(s.Stdin), &output, &output
	command.Env = append(append(os.Environ(), "KUBECONFIG="+s.Kubeconfig, "KUBECACHEDIR="+s.T.TempDir()), s.Env...)
	if err := command.Run(); command.ProcessState == nil {
		s.T.Fatal(err)
	}
	return output.String(), command.ProcessState.ExitCode()
}

// Expect returns the output of a program that must end with the status.
func (s Shell) Expect(status int, program string, args ...string) string {
	s.T.Helper()
	output, got := s.Try(program, args...)
	if got != status {
		s.T.Fatalf("%s %q ended with %d, want %d:\n%s", program, args, got, status, output)
	}
	return output
}

// Run returns the output of a program that must succeed.
func (s Shell) Run(program string, args ...string) string {
	s.T.Helper()
	return s.Expect(0, program, args...)
}
