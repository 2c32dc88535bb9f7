package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"

	"github.com/claimcheck/claimcheck/internal/kubectl/check"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	"github.com/claimcheck/claimcheck/internal/velero/backup"
	"github.com/claimcheck/claimcheck/internal/velero/restore"
)

type restoreFlags struct {
	restore.Options
	path, remote         string
	mappings             []string
	selector, orSelector string
	nonAdmin, caFile     string
	insecure             bool
}

func (o *options) restoreCommand() *cobra.Command {
	var f restoreFlags
	command := &cobra.Command{
		Use:   "restore (--backup DIR|FILE | --from-backup NAME)",
		Short: "Which claims of this Velero backup would be refused, or stay Pending?",
		Example: `  kubectl claimcheck restore --from-backup shop-nightly --namespace-mappings shop:shop-copy

  # With OADP, as the NonAdminRestore "monday" would in namespace shop.
  kubectl claimcheck restore --from-backup shop-nightly --non-admin-restore monday -n shop

  # Without a cluster.
  kubectl claimcheck restore --backup backups/shop-nightly --state cluster.yaml`,
		Args: cobra.NoArgs,
		RunE: o.asking(func(ctx context.Context, asker *check.Asker) (*report.Report, error) {
			if err := f.complete(); err != nil {
				return nil, err
			}
			b, err := o.readBackup(ctx, &f)
			if err != nil {
				return nil, err
			}
			if err := f.name(b, *o.connection.Namespace); err != nil {
				return nil, err
			}
			predictor := &restore.Predictor{Cluster: asker.Cluster, Options: f.Options, Subject: asker.Subject, PolicyOnly: o.policyOnly}
			predictor.Subject.User = cmp.Or(o.user, f.DefaultUser())
			return asker.Restore(ctx, predictor, b)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&f.path, "backup", "", "The backup's folder, or its .tar.gz")
	flags.StringVar(&f.remote, "from-backup", "", "The name of a backup to download through the cluster's Velero")
	flags.StringSliceVar(&f.mappings, "namespace-mappings", nil, "As for Velero: source:target,...")
	flags.StringSliceVar(&f.Namespaces.Include, "include-namespaces", nil, "As for Velero")
	flags.StringSliceVar(&f.Namespaces.Exclude, "exclude-namespaces", nil, "As for Velero")
	flags.StringSliceVar(&f.Resources.Include, "include-resources", nil, "As for Velero")
	flags.StringSliceVar(&f.Resources.Exclude, "exclude-resources", nil, "As for Velero")
	flags.StringVarP(&f.selector, "selector", "l", "", "As for Velero")
	flags.StringVar(&f.orSelector, "or-selector", "", "As for Velero: selectors with \" or \" between them")
	flags.BoolFunc("restore-volumes", "As for Velero", func(value string) error {
		restores, err := strconv.ParseBool(value)
		f.WithoutSnapshots = !restores
		return err
	})
	flags.BoolFunc("include-cluster-resources", "As for Velero", func(value string) error {
		include, err := strconv.ParseBool(value)
		f.ClusterResources = &include
		return err
	})
	flags.StringVar(&f.Name, "restore-name", "", "The restore's name, which the data mover's temporary claims start with. Default: the backup's.")
	flags.StringVar(&f.nonAdmin, "non-admin-restore", "", "The name of an OADP NonAdminRestore, from which the restore's name is derived")
	flags.StringVar(&f.VeleroNamespace, "velero-namespace", "", "Velero's namespace, which holds its service account and those claims. Default: velero, or openshift-adp with --non-admin-restore.")
	flags.StringVar(&f.caFile, "cacert", "", "As for Velero: a CA to trust when downloading the backup")
	// This hides kubectl's flag of the same name, as in Velero: a careless store must not cost the cluster its check.
	flags.BoolVar(&f.insecure, "insecure-skip-tls-verify", false, "As for Velero: do not check the certificate of the backup's store. The cluster's is still checked.")
	o.addVerdictFlags(command)
	command.MarkFlagsMutuallyExclusive("selector", "or-selector")
	command.MarkFlagsMutuallyExclusive("restore-name", "non-admin-restore")
	command.MarkFlagsOneRequired("backup", "from-backup")
	command.MarkFlagsMutuallyExclusive("backup", "from-backup")
	return command
}

func (f *restoreFlags) complete() error {
	if f.nonAdmin != "" {
		f.VeleroNamespace = cmp.Or(f.VeleroNamespace, "openshift-adp")
	}
	f.VeleroNamespace = cmp.Or(f.VeleroNamespace, "velero")
	if written := f.selector + f.orSelector; written != "" {
		for alternative := range strings.SplitSeq(written, " or ") {
			selector, err := labels.Parse(alternative)
			if err != nil {
				return fmt.Errorf("the selector %q: %w", alternative, err)
			}
			f.Selectors = append(f.Selectors, selector)
		}
	}
	if problems := validation.IsDNS1123Label(f.VeleroNamespace); len(problems) > 0 {
		return fmt.Errorf("--velero-namespace %q: %s", f.VeleroNamespace, problems[0])
	}
	f.NamespaceMapping = map[string]string{}
	for _, mapping := range f.mappings {
		source, target, _ := strings.Cut(strings.TrimSpace(mapping), ":")
		if len(validation.IsDNS1123Label(source))+len(validation.IsDNS1123Label(target)) > 0 {
			return fmt.Errorf("--namespace-mappings %q: must be two namespaces, as source:target", mapping)
		}
		f.NamespaceMapping[source] = target
	}
	return nil
}

// name gives the restore its name. A NonAdminRestore restores its own namespace, and no other.
func (f *restoreFlags) name(b *backup.Backup, namespace string) error {
	// Velero's default name ends in the time.
	f.BackupName, f.Name = b.Name, cmp.Or(f.Name, b.Name+"-00000000000000")
	if f.nonAdmin == "" {
		return nil
	}
	if present := b.Namespaces(); namespace == "" && len(present) == 1 {
		namespace = present[0]
	}
	if namespace == "" {
		return errors.New("the backup has several namespaces; name that of the NonAdminRestore with -n")
	}
	f.Namespaces, f.Name = restore.Filter{Include: []string{namespace}}, restore.NonAdminName(f.Target(namespace), f.nonAdmin)
	return nil
}

func (o *options) readBackup(ctx context.Context, f *restoreFlags) (*backup.Backup, error) {
	if f.remote == "" {
		return backup.Open(f.path, o.makers)
	}
	config, err := o.restConfig()
	if err != nil {
		return nil, errors.Join(errors.New("--from-backup needs a cluster; offline, use --backup"), err)
	}
	config.QPS = -1
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	remote := backup.Remote{Client: client, Namespace: f.VeleroNamespace, Name: f.remote, InsecureSkipTLSVerify: f.insecure}
	if f.caFile != "" {
		if remote.CACert, err = os.ReadFile(f.caFile); err != nil {
			return nil, fmt.Errorf("--cacert: %w", err)
		}
	}
	return remote.Read(ctx, o.makers)
}
