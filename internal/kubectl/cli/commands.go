package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claimcheck/claimcheck/internal/kubectl/check"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/policytest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
)

// asking makes a command of a function that needs a cluster.
func (o *options) asking(run func(context.Context, *check.Asker) (*report.Report, error)) func(*cobra.Command, []string) error {
	return o.reporting(func(ctx context.Context, _ []string) (*report.Report, error) {
		asker, err := o.asker()
		if err != nil {
			return nil, err
		}
		return run(ctx, asker)
	})
}

// addFiles adds the flags -f and -k, of which one is required.
func (o *options) addFiles(command *cobra.Command, files *[]string, usage string) {
	command.Flags().StringArrayVarP(files, "filename", "f", nil, usage)
	cobra.CheckErr(command.MarkFlagFilename("filename", "yaml", "yml", "json"))
	command.Flags().StringArrayVarP(&o.kustomizations, "kustomize", "k", nil, "A folder with a Kustomization to build. Repeatable.")
	cobra.CheckErr(command.MarkFlagDirname("kustomize"))
	command.Args = func(_ *cobra.Command, args []string) error {
		switch {
		case len(*files)+len(o.kustomizations) == 0 || len(args) > 0:
			return errors.New("name each file or folder with -f, standard input with -f -, or a Kustomization with -k")
		case slices.Contains(*files, "-") && slices.Contains(o.state, "-"):
			return errors.New("only one of -f and --state can read standard input")
		}
		return nil
	}
}

func (o *options) checkCommand() *cobra.Command {
	var files []string
	command := &cobra.Command{
		Use:   "check (-f FILE|DIR|- | -k DIR)",
		Short: "Would the claims in these manifests be admitted, and get their volumes and devices?",
		Example: `  # Ask the cluster.
  kubectl claimcheck check -f deploy/
  kubectl claimcheck check -k overlays/prod
  helm template shop ./chart | kubectl claimcheck check -n shop -f -

  # In a pipeline, without a cluster.
  kubectl claimcheck check -f deploy/ --state cluster.yaml -o github`,
		RunE: o.asking(func(ctx context.Context, asker *check.Asker) (*report.Report, error) {
			return asker.Manifests(ctx, o.read(files), o.namespace())
		}),
	}
	o.addFiles(command, &files, "A file, a folder with all below it, or - for standard input. Repeatable.")
	o.addDryRunFlag(command)
	o.addVerdictFlags(command)
	return command
}

func (o *options) addDryRunFlag(command *cobra.Command) {
	command.Flags().BoolVar(&o.serverDryRun, "server-dry-run", true, "Online, also send each claim as a dry run, for the cluster's other webhooks and policies")
}

// addVerdictFlags adds the flags of the commands that give the whole answer.
func (o *options) addVerdictFlags(command *cobra.Command) {
	command.Flags().BoolVar(&o.policyOnly, "policy-only", false, "Ask only about claimcheck's policy: no validation, limits, quota, dry run or outlook")
	command.Flags().StringVar(&o.failOn, "fail-on", o.failOn, "What gives exit status 1: "+strings.Join(report.Thresholds, ", ")+". Each includes those before it")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("fail-on", cobra.FixedCompletions(report.Thresholds, cobra.ShellCompDirectiveNoFileComp)))
}

func (o *options) classesCommand() *cobra.Command {
	var storage, devices []string
	command := &cobra.Command{
		Use:   "classes",
		Short: "Which StorageClasses and DeviceClasses may I use in this namespace?",
		Example: `  kubectl claimcheck classes -n shop

  # Why not this one?
  kubectl claimcheck classes -n shop --storage-class premium --explain`,
		Args: cobra.NoArgs,
		RunE: o.asking(func(ctx context.Context, asker *check.Asker) (*report.Report, error) {
			return asker.Classes(ctx, o.namespace(), storage, devices)
		}),
	}
	command.Flags().StringSliceVar(&storage, "storage-class", nil, "Ask only about these StorageClasses")
	command.Flags().StringSliceVar(&devices, "device-class", nil, "Ask only about these DeviceClasses")
	return command
}

func (o *options) volumesCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "volumes",
		Short:   "Which free volumes may a claim in this namespace name?",
		Example: `  kubectl claimcheck volumes -n shop`,
		Args:    cobra.NoArgs,
		RunE: o.asking(func(ctx context.Context, asker *check.Asker) (*report.Report, error) {
			return asker.Volumes(ctx, o.namespace())
		}),
	}
}

func (o *options) testCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "test FILE|DIR...",
		Short:   "Do these tests of policies and claim makers pass?",
		Example: `  kubectl claimcheck test artifacts/examples/policies`,
		Args:    cobra.MinimumNArgs(1),
		RunE: o.reporting(func(ctx context.Context, paths []string) (*report.Report, error) {
			state, problems := manifest.Read(o.state, o.In)
			if err := problems.Err(); err != nil {
				return nil, err
			}
			runner := &policytest.Runner{State: state, Makers: o.makers, Options: o.engine, Explain: o.explain}
			return runner.Run(ctx, o.read(paths))
		}),
	}
}
