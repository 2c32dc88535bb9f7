// Command apiserver is the claimcheck server: the review API, the admission webhooks and the volume labeller.
package main

import (
	"os"

	"github.com/spf13/cobra"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register"

	"github.com/claimcheck/claimcheck/internal/server"
	"github.com/claimcheck/claimcheck/internal/version"
)

func main() {
	options := server.NewOptions()
	command := &cobra.Command{
		Use:     "claimcheck",
		Short:   "Serve reviews of storage and device claims, and enforce their verdicts",
		Version: version.String(),
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return server.Run(genericapiserver.SetupSignalContext(), options)
		},
	}
	options.AddFlags(command.Flags())
	os.Exit(cli.Run(command))
}
