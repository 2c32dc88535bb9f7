package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/claimcheck/claimcheck/internal/kubectl/admin"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
)

// administering makes a command of a function that reads the whole cluster.
func (o *options) administering(run func(context.Context, *admin.Admin, []string) (*report.Report, error)) func(*cobra.Command, []string) error {
	return o.reporting(func(ctx context.Context, args []string) (*report.Report, error) {
		cluster, err := o.cluster()
		if err != nil {
			return nil, err
		}
		return run(ctx, &admin.Admin{Cluster: cluster, Options: o.engine, Progress: o.progress()}, args)
	})
}

func (o *options) auditCommand() *cobra.Command {
	var fix, dryRun bool
	command := &cobra.Command{
		Use:   "audit",
		Short: "What is wrong with the ownership of the existing volumes?",
		Example: `  kubectl claimcheck audit
  # Mend what needs no judgement, for one namespace.
  kubectl claimcheck audit -n shop --fix`,
		Args: cobra.NoArgs,
		RunE: o.administering(func(ctx context.Context, a *admin.Admin, _ []string) (*report.Report, error) {
			r, changes, err := a.Audit(ctx, *o.connection.Namespace)
			if err != nil || !fix {
				return r, err
			}
			plan := &report.Report{Headline: "The plan", Results: admin.Plan(changes)}
			if len(changes) == 0 {
				plan.Headline = "No fault can be mended without your judgement"
			}
			if dryRun || len(o.state) > 0 {
				return plan, nil
			}
			// Standard output is left to the one report that programs read.
			if err := plan.Write(o.ErrOut, "table", false); err != nil {
				return nil, err
			}
			a.Fix(ctx, r, changes)
			return r, nil
		}),
	}
	command.Flags().BoolVar(&fix, "fix", false, "Show a plan, and then label each volume whose claim shows whose it is")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "With --fix, only show the plan")
	return command
}

func (o *options) diffCommand() *cobra.Command {
	var files []string
	command := &cobra.Command{
		Use:     "diff -f FILE",
		Short:   "What would this edit of Tenants, ClaimPolicies or namespace labels break, or newly allow?",
		Example: `  kubectl claimcheck diff -f tenants/solar.yaml --for alice`,
		RunE: o.administering(func(ctx context.Context, a *admin.Admin, _ []string) (*report.Report, error) {
			return a.Diff(ctx, o.read(files), o.subject())
		}),
	}
	o.addFiles(command, &files, "The edited objects: a file, a folder, or - for standard input. Repeatable.")
	return command
}

func (o *options) whoCanCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "who-can (volume|storageclass|volumeattributesclass|deviceclass) NAME",
		Short: "Which namespaces may use this volume or class, and by which rule?",
		Example: `  kubectl claimcheck who-can storageclass premium
  kubectl claimcheck who-can volume pv-18`,
		RunE: o.administering(func(ctx context.Context, a *admin.Admin, args []string) (*report.Report, error) {
			if subject := o.subject(); subject.NamesSubject() {
				return nil, errors.New("who-can speaks of every caller; for one, use classes or volumes with --for")
			}
			kind, name, err := parseTarget(args, admin.Usable, "volume/pv-18 or storageclass/premium")
			if err != nil {
				return nil, err
			}
			return a.WhoCan(ctx, kind, name)
		}),
	}
}

func (o *options) moveCommand() *cobra.Command {
	var to string
	var dryRun bool
	command := &cobra.Command{
		Use:     "move VOLUME --to NAMESPACE/CLAIM",
		Short:   "Hand a volume that is not Bound to a claim, in any Tenant",
		Example: `  kubectl claimcheck move pv-17 --to shop/orders`,
		Args:    cobra.ExactArgs(1),
		RunE: o.administering(func(ctx context.Context, a *admin.Admin, args []string) (*report.Report, error) {
			namespace, claim, _ := strings.Cut(to, "/")
			if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(claim)) > 0 {
				return nil, fmt.Errorf("--to %q: name the claim as NAMESPACE/CLAIM", to)
			}
			change, err := a.Move(ctx, args[0], namespace, claim)
			if err != nil {
				return nil, err
			}
			if dryRun {
				return &report.Report{Headline: "1 move", Results: admin.Plan([]admin.Change{change})}, nil
			}
			return &report.Report{Headline: "1 move", Results: a.Make(ctx, []admin.Change{change})}, nil
		}),
	}
	command.Flags().StringVar(&to, "to", "", "The claim, which need not exist yet")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "Only show the write")
	cobra.CheckErr(command.MarkFlagRequired("to"))
	return command
}
