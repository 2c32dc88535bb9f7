// Command velero is a Velero plugin that asks claimcheck before each claim is restored, so that a
// claim which admission would refuse fails before any of its data is moved.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/sirupsen/logrus"
	"github.com/spf13/pflag"
	"github.com/vmware-tanzu/velero/pkg/plugin/framework"
)

const pluginName = "claimcheck.dev/review"

func main() {
	// The image has no shell, so as an init container the binary copies itself.
	if len(os.Args) == 3 && os.Args[1] == "install" {
		if err := install(os.Args[2]); err != nil {
			log.Fatal(err)
		}
		return
	}
	framework.NewServer().BindFlags(pflag.CommandLine).
		RegisterRestoreItemAction(pluginName, func(log logrus.FieldLogger) (any, error) { return &action{log: log, connect: connect}, nil }).
		Serve()
}

func install(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	binary, err := os.ReadFile(self)
	return errors.Join(err, os.WriteFile(filepath.Join(dir, "velero-plugin-claimcheck"), binary, 0o755))
}
