package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// tetherScript runs a program in a process group that is killed when the lifeline's last writer
// goes, which the kernel sees to even after SIGKILL.
const tetherScript = `#!/bin/sh
(cat %s; kill -s KILL -- -$$) >/dev/null 2>&1 &
exec %s "$@"
`

func (e *Environment) holdLifeline() (err error) {
	if err := syscall.Mkfifo(e.path("lifeline"), 0o600); err != nil {
		return fmt.Errorf("%s must not have been used before: %w", e.Dir, err)
	}
	e.lifeline, err = os.OpenFile(e.path("lifeline"), os.O_RDWR, 0)
	return err
}

// tether returns a script that runs the program only for as long as this process lives.
func (e *Environment) tether(name, program string) (string, error) {
	if _, err := exec.LookPath(program); err != nil {
		return "", err
	}
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	script := e.path(name + ".sh")
	// A child that is forked while the file is open for writing would make it "busy".
	syscall.ForkLock.Lock()
	defer syscall.ForkLock.Unlock()
	return script, os.WriteFile(script, fmt.Appendf(nil, tetherScript, quote(e.path("lifeline")), quote(program)), 0o700)
}

// Process is a program that runs beside the control plane.
type Process struct {
	PID int
	// Log is the file with its output.
	Log string

	exited chan struct{}
	err    error
}

// Run starts a program that Stop ends. env is added to this process's environment.
func (e *Environment) Run(name, program string, args, env []string) (*Process, error) {
	script, err := e.tether(name, program)
	if err != nil {
		return nil, err
	}
	log, err := os.Create(e.path(name + ".log"))
	if err != nil {
		return nil, err
	}
	command := exec.Command(script, args...) //nolint:noctx // It runs until Stop.
	command.Stdout, command.Stderr, command.Env = log, log, append(os.Environ(), env...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := errors.Join(command.Start(), log.Close()); err != nil {
		return nil, err
	}
	process := &Process{PID: command.Process.Pid, Log: log.Name(), exited: make(chan struct{})}
	go func() {
		process.err = command.Wait()
		_ = syscall.Kill(-process.PID, syscall.SIGKILL) // The tether is still in the group.
		close(process.exited)
	}()
	e.processes = append(e.processes, process)
	return process, nil
}

// Terminate sends SIGTERM, and returns how the process ended.
func (p *Process) Terminate() error { return p.end(syscall.SIGTERM) }

// Kill sends SIGKILL, and waits.
func (p *Process) Kill() { _ = p.end(syscall.SIGKILL) }

func (p *Process) end(signal syscall.Signal) error {
	if p.running() {
		_ = syscall.Kill(p.PID, signal) // It may just have ended.
	}
	<-p.exited
	return p.err
}

func (p *Process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// explain adds the end of the log to an error.
func (p *Process) explain(err error) error {
	const tail = 2000
	log, _ := os.ReadFile(p.Log)
	return fmt.Errorf("%w; %s ends:\n%s", err, p.Log, log[max(0, len(log)-tail):])
}
