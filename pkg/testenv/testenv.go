// Package testenv runs the real claimcheck binary in a controller-runtime envtest control plane,
// on loopback, under the service account and manifests that it ships with.
//
// It needs etcd and kube-apiserver, of Kubernetes 1.30 or later, in the folder that KUBEBUILDER_ASSETS names, and a Unix shell.
// Unless Binary is set it builds the server, for which another module needs
//
//	go get -tool github.com/claimcheck/claimcheck/cmd/apiserver
package testenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/claimcheck/claimcheck/artifacts"
)

// Namespace is where claimcheck is installed.
const Namespace = "claimcheck-system"

// Environment is a control plane with claimcheck. Its zero value is ready to start. No process
// outlives the one that started it, however that ends.
type Environment struct {
	// Dir takes the logs, data and kubeconfigs. Default: a temporary folder that Stop removes.
	Dir string
	// Assets holds the control plane's binaries. Default: $KUBEBUILDER_ASSETS.
	Assets string
	// Binary is the claimcheck server. Default: $CLAIMCHECK_BINARY, or else it is built.
	Binary string
	// ServerArgs follow the arguments of the shipped Deployment.
	ServerArgs []string
	// APIServerFlags are laid over kube-apiserver's, by name without the dashes.
	APIServerFlags map[string]string
	// ControllerManager also starts kube-controller-manager, with the controllers that make and bind
	// claims and that count quota.
	ControllerManager bool
	// Scheduler also starts kube-scheduler. Node objects are all that it needs.
	Scheduler bool

	// Config, Kubeconfig and Client are an administrator's, once the control plane runs.
	Config     *rest.Config
	Kubeconfig string
	Client     client.Client
	// Minor is 34 for Kubernetes 1.34.
	Minor int
	// Ports are where kube-apiserver looks for claimcheck.
	Ports Ports
	// Server is the replica that Start started.
	Server *Process

	plane                  *envtest.Environment
	lifeline, apiserverLog *os.File
	processes              []*Process
	temporary              bool
}

// Start returns when a review succeeds and the webhooks answer. Call Stop even if it fails.
func (e *Environment) Start(ctx context.Context) error {
	if err := e.StartControlPlane(ctx); err != nil {
		return err
	}
	if err := e.Apply(ctx, artifacts.TenantCRD); err != nil {
		return err
	}
	if err := e.Install(ctx); err != nil {
		return err
	}
	var err error
	if e.Server, err = e.StartReplica(ctx, e.Ports); err != nil {
		return err
	}
	return e.WaitReady(ctx)
}

// Stop ends every process.
func (e *Environment) Stop() error {
	var errs []error
	for _, process := range slices.Backward(e.processes) {
		process.Kill()
	}
	if e.plane != nil && e.Config != nil {
		errs = append(errs, e.plane.Stop())
	}
	for _, file := range []*os.File{e.lifeline, e.apiserverLog} {
		if file != nil {
			errs = append(errs, file.Close())
		}
	}
	if e.temporary {
		errs = append(errs, os.RemoveAll(e.Dir))
	}
	return errors.Join(errs...)
}

func (e *Environment) prepare() (err error) {
	e.Assets = cmp.Or(e.Assets, os.Getenv("KUBEBUILDER_ASSETS"))
	if e.Assets == "" {
		return errors.New("KUBEBUILDER_ASSETS must name a folder with etcd and kube-apiserver; `make test` and setup-envtest provide one")
	}
	e.temporary = e.Dir == ""
	if e.temporary {
		e.Dir, err = os.MkdirTemp("", "claimcheck-")
	} else if e.Dir, err = filepath.Abs(e.Dir); err == nil {
		err = os.MkdirAll(e.Dir, 0o700)
	}
	if err != nil {
		return fmt.Errorf("making the working folder: %w", err)
	}
	if e.Ports, err = FreePorts(); err != nil {
		return err
	}
	return e.holdLifeline()
}

func (e *Environment) path(name string) string { return filepath.Join(e.Dir, name) }
