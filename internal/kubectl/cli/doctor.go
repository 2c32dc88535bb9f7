package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/claimcheck/claimcheck/internal/kubectl/doctor"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
)

func (o *options) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "doctor",
		Short:   "Does this cluster's claimcheck work? Changes nothing.",
		Example: `  kubectl claimcheck doctor`,
		Args:    cobra.NoArgs,
		RunE: o.reporting(func(ctx context.Context, _ []string) (*report.Report, error) {
			if len(o.state) > 0 {
				return nil, errors.New("doctor needs a cluster, so it takes no --state")
			}
			config, err := o.restConfig()
			if err != nil {
				return nil, err
			}
			// The checks say all that a review's warnings would.
			config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
			return doctor.Examine(ctx, config)
		}),
	}
}
