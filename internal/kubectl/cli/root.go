// Package cli is the command line of kubectl-claimcheck.
package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/claimcheck/claimcheck/internal/forecast/makers"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	"github.com/claimcheck/claimcheck/internal/version"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// options are the flags that all commands share, and what one run gathers.
type options struct {
	genericiooptions.IOStreams
	connection     *genericclioptions.ConfigFlags
	engine         engine.Options
	state          []string
	makerFiles     []string
	kustomizations []string
	// makers is read from makerFiles before a command runs.
	makers  *makers.Table
	user    string
	groups  []string
	explain bool
	output  string
	// These are the flags of check, why and restore.
	policyOnly, serverDryRun bool
	failOn                   string

	warnings warnings
	// unread are the input files that could not be read. The others are still reported.
	unread manifest.Problems
	status int
}

// Run returns the exit status. args start with the program's name.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	o := &options{IOStreams: streams, connection: genericclioptions.NewConfigFlags(true), engine: engine.DefaultOptions(), failOn: report.FailOnStuck}
	root := &cobra.Command{
		Use:   "kubectl-claimcheck",
		Short: "Ask whether storage and device claims would work",
		Long: `Ask whether storage and device claims would be admitted and served, before anything is created.

It asks the cluster's claimcheck. With --state it runs the same engine on files.
Exit status: 0 if all is allowed, 1 if something is denied or would stay Pending, 2 if it could not tell.`,
		Annotations:  map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl claimcheck"},
		Version:      version.String(),
		SilenceUsage: true, SilenceErrors: true,
	}
	root.AddCommand(o.checkCommand(), o.whyCommand(), o.classesCommand(), o.volumesCommand(), o.restoreCommand())
	root.AddCommand(o.auditCommand(), o.diffCommand(), o.whoCanCommand(), o.moveCommand(), o.testCommand(), o.doctorCommand())
	o.addFlags(root)
	root.SetIn(o.In)
	root.SetOut(o.Out)
	root.SetErr(o.ErrOut)
	root.SetArgs(args[1:])
	// kubectl completes a plugin's arguments by running a program of this name.
	if strings.HasPrefix(filepath.Base(args[0]), "kubectl_complete-") {
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, args[1:]...))
	}
	if err := root.ExecuteContext(ctx); err != nil {
		for line := range strings.SplitSeq(strings.TrimSpace(err.Error()), "\n") {
			fmt.Fprintln(o.ErrOut, "error:", report.Printable(strings.TrimSpace(line)))
		}
		return report.ExitCannotTell
	}
	return o.status
}

func (o *options) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	o.connection.AddFlags(flags)
	flags.StringArrayVar(&o.state, "state", nil, "Work offline: this file or folder describes the cluster. Repeatable.")
	flags.StringArrayVar(&o.makerFiles, "claim-makers", nil, "A file or folder of ClaimMakers, which say what custom kinds claim. Repeatable.")
	flags.StringVar(&o.user, "for", "", "Ask about this user instead of yourself")
	flags.StringArrayVar(&o.groups, "for-group", nil, "Ask about a member of this group. Repeatable.")
	flags.BoolVar(&o.explain, "explain", false, "Show what became of every rule")
	flags.StringVarP(&o.output, "output", "o", "table", "One of "+strings.Join(report.Formats, ", "))
	flags.StringVar(&o.engine.Configuration, "capsule-configuration", o.engine.Configuration, "Where the plugin runs the engine, the CapsuleConfiguration behind the Custom audiences")
	flags.StringVar(&o.engine.Controller, "capsule-controller", o.engine.Controller, "There, the user behind the audience Controller")
	flags.BoolFunc("replace-default-class", "There, the chart's capsule.replaceDefaultClass. Default: true if there is a CapsuleConfiguration", func(value string) error {
		replaces, err := strconv.ParseBool(value)
		o.engine.ReplacesDefaultClass = &replaces
		return err
	})
	cobra.CheckErr(root.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(report.Formats, cobra.ShellCompDirectiveNoFileComp)))
	cobra.CheckErr(root.RegisterFlagCompletionFunc("namespace", o.completeNamespaces))
}

// reporting makes a command of a function that makes a report.
func (o *options) reporting(run func(ctx context.Context, args []string) (*report.Report, error)) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if !slices.Contains(report.Formats, o.output) {
			return fmt.Errorf("-o %s: must be one of %s", o.output, strings.Join(report.Formats, ", "))
		}
		if !slices.Contains(report.Thresholds, o.failOn) {
			return fmt.Errorf("--fail-on %s: must be one of %s", o.failOn, strings.Join(report.Thresholds, ", "))
		}
		var err error
		if o.makers, err = manifest.ReadMakers(o.makerFiles, o.In); err != nil {
			return err
		}
		r, err := run(command.Context(), args)
		if err != nil {
			return errors.Join(o.unread.Err(), err)
		}
		r.Errors, r.FailOn = append(o.unread, r.Errors...), o.failOn
		for _, warning := range o.warnings.texts {
			r.Note("%s", warning)
		}
		o.status = r.ExitStatus()
		return r.Write(o.Out, o.output, printers.AllowsColorOutput(o.Out))
	}
}

func (o *options) read(paths []string) []*manifest.Document {
	documents, problems := manifest.ReadSome(paths, o.In)
	o.unread = append(o.unread, problems...)
	for _, folder := range o.kustomizations {
		built, problems := manifest.Kustomize(folder)
		documents, o.unread = append(documents, built...), append(o.unread, problems...)
	}
	return documents
}
