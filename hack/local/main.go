// Command local runs a control plane with claimcheck in the folder that its argument names, until
// it is told to stop. hack/local.sh starts it.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/go-logr/logr"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/claimcheck/claimcheck/pkg/testenv"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: local DIR")
	}
	controllerlog.SetLogger(logr.Discard())
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(dir string) (err error) {
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer cancel()
	env := &testenv.Environment{Dir: filepath.Join(dir, "run"), ControllerManager: true, Scheduler: true}
	defer func() { err = errors.Join(err, env.Stop()) }()
	if err := env.Start(ctx); err != nil {
		return err
	}
	if err := os.Link(env.Kubeconfig, filepath.Join(dir, "kubeconfig")); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "claimcheck.pid"), fmt.Appendln(nil, env.Server.PID), 0o600); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}
