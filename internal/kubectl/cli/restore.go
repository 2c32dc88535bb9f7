package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"

	"github.com/claimcheck/claimcheck/internal/kubectl/check"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	"github.com/claimcheck/claimcheck/internal/velero/backup"
	"github.com/claimcheck/claimcheck/internal/velero/restore"
)

type restoreFlags struct {
	restore.Options
	filter       restore.Filter
	path, remote string
	mappings     []string
}

func (o *options) restoreCommand() *cobra.Command {
	var f restoreFlags
	command := &cobra.Command{
		Use:   "restore (--backup DIR|FILE | --from-backup NAME)",
		Short: "Which claims of this Velero backup would be refused?",
		Example: `  kubectl claimcheck restore --from-backup shop-nightly --namespace-mappings shop:shop-copy

  # With OADP.
  kubectl claimcheck restore --from-backup shop-nightly --velero-namespace openshift-adp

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
			// Velero's default name ends in the time.
			f.BackupName, f.Name = b.Name, cmp.Or(f.Name, b.Name+"-00000000000000")
			predictor := &restore.Predictor{Cluster: asker.Cluster, Options: f.Options, Subject: asker.Subject}
			predictor.Subject.User = cmp.Or(o.user, f.DefaultUser())
			return asker.Restore(ctx, predictor, b, f.filter)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&f.path, "backup", "", "The backup's folder, or its .tar.gz")
	flags.StringVar(&f.remote, "from-backup", "", "The name of a backup to download through the cluster's Velero")
	flags.StringSliceVar(&f.mappings, "namespace-mappings", nil, "As for Velero: source:target,...")
	flags.StringSliceVar(&f.filter.Include, "include-namespaces", nil, "As for Velero")
	flags.StringSliceVar(&f.filter.Exclude, "exclude-namespaces", nil, "As for Velero")
	flags.BoolFunc("include-cluster-resources", "As for Velero", func(value string) error {
		include, err := strconv.ParseBool(value)
		f.ClusterResources = &include
		return err
	})
	flags.StringVar(&f.Name, "restore-name", "", "The restore's name, which the data mover's temporary claims start with. Default: the backup's.")
	flags.StringVar(&f.VeleroNamespace, "velero-namespace", "velero", "Velero's namespace, which holds its service account and those claims")
	command.MarkFlagsOneRequired("backup", "from-backup")
	command.MarkFlagsMutuallyExclusive("backup", "from-backup")
	return command
}

func (f *restoreFlags) complete() error {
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

func (o *options) readBackup(ctx context.Context, f *restoreFlags) (*backup.Backup, error) {
	if f.remote == "" {
		return backup.Open(f.path)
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
	return backup.Remote{Client: client, Namespace: f.VeleroNamespace, Name: f.remote}.Read(ctx)
}
