package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claimcheck/claimcheck/internal/forecast/makers"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
)

func (o *options) whyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "why KIND/NAME",
		Short: "What holds up this claim, or the claims of this Pod or workload?",
		Example: `  kubectl claimcheck why pvc/uploads -n shop
  kubectl claimcheck why statefulset/db -n shop`,
		RunE: o.reporting(func(ctx context.Context, args []string) (*report.Report, error) {
			kind, name, err := parseTarget(args, o.makers)
			if err != nil {
				return nil, err
			}
			asker, err := o.asker()
			if err != nil {
				return nil, err
			}
			return asker.Why(ctx, kind, o.namespace(), name)
		}),
	}
	o.addDryRunFlag(command)
	o.addVerdictFlags(command)
	return command
}

// parseTarget takes what kubectl get takes and prints, such as "sts db" or "statefulset.apps/db".
func parseTarget(args []string, table *makers.Table) (*kinds.Kind, string, error) {
	written, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	if name == "" || strings.Contains(name, "/") {
		return nil, "", errors.New("name one object as KIND/NAME, such as pvc/uploads or statefulset/db")
	}
	var known []string
	for _, kind := range append(kinds.WithRole(kinds.Claim, kinds.Workload), table.Kinds()...) {
		if kind.IsCalled(written) {
			return kind, name, nil
		}
		known = append(known, strings.ToLower(kind.Name))
	}
	return nil, "", fmt.Errorf("unknown kind %q; use one of %s", written, strings.Join(known, ", "))
}
