package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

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
			kind, name, err := parseTarget(args, append(kinds.WithRole(kinds.Claim, kinds.Workload), o.makers.Kinds()...), "pvc/uploads or statefulset/db")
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
func parseTarget(args []string, among []*kinds.Kind, examples string) (*kinds.Kind, string, error) {
	written, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	if name == "" || strings.Contains(name, "/") {
		return nil, "", errors.New("name one object as KIND/NAME, such as " + examples)
	}
	var known []string
	for _, kind := range among {
		if kind.IsCalled(written) {
			return kind, name, nil
		}
		known = append(known, strings.ToLower(kind.Name))
	}
	return nil, "", fmt.Errorf("unknown kind %q; use one of %s", written, strings.Join(known, ", "))
}
