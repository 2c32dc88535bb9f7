package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/check"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

func (o *options) subject() reviewv1.Inspection {
	return reviewv1.Inspection{User: o.user, Groups: o.groups, Trace: o.explain}
}

func (o *options) asker() (*check.Asker, error) {
	extent := check.Extent{PolicyOnly: o.policyOnly, ServerDryRun: o.serverDryRun && len(o.state) == 0}
	cluster, err := o.cluster()
	return &check.Asker{Cluster: cluster, Makers: o.makers, Options: o.engine, Subject: o.subject(), Progress: o.progress(), Extent: extent}, err
}

func (o *options) cluster() (ask.Cluster, error) {
	if len(o.state) == 0 {
		config, err := o.restConfig()
		if err != nil {
			return nil, err
		}
		return ask.ReadingAhead(config)
	}
	if *o.connection.Impersonate != "" || len(*o.connection.ImpersonateGroup) > 0 {
		return nil, errors.New("--as and --as-group need a cluster; with --state, use --for and --for-group")
	}
	// A verdict on a part of the state could be wrong, so any problem here ends the run.
	documents, unread := manifest.Read(o.state, o.In)
	objects, undecoded := manifest.Objects(documents, manifest.DescribesCluster)
	if err := append(unread, undecoded...).Err(); err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, errors.New("--state holds no Tenant, Namespace, volume, class or claim; did the dump fail?")
	}
	// Other workloads tell only which Pods run already, so one that cannot be read counts as absent.
	workloads, _ := manifest.ObjectsWith(o.makers, documents, func(d *manifest.Document, kind *kinds.Kind) bool {
		return !manifest.DescribesCluster(d, kind) && (kind != kinds.Pod || d.Mentions("claim") || d.MayClaim())
	})
	stored, namespace := manifest.Unlocated(append(objects, workloads...)), o.namespace()
	for _, object := range stored {
		if kinds.Of(object).Scope == kinds.Namespaced && object.GetNamespace() == "" {
			object.SetNamespace(namespace)
		}
	}
	return ask.Offline(stored, o.engine), nil
}

func (o *options) restConfig() (*rest.Config, error) {
	// Without this check, client-go would try a server on localhost:8080.
	loaded, err := o.connection.ToRawKubeConfigLoader().RawConfig()
	if _, inCluster := rest.InClusterConfig(); err == nil && len(loaded.Clusters) == 0 && *o.connection.APIServer == "" && inCluster != nil {
		return nil, errors.New("there is no kubeconfig; give one with --kubeconfig, or work offline with --state")
	}
	config, err := o.connection.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.WarningHandlerWithContext = &o.warnings
	return config, nil
}

// namespace is that of -n, then the kubeconfig's, then the default.
func (o *options) namespace() string {
	configured, _, _ := o.connection.ToRawKubeConfigLoader().Namespace() // Offline, there may be no kubeconfig.
	return cmp.Or(*o.connection.Namespace, configured, metav1.NamespaceDefault)
}

func (o *options) completeNamespaces(command *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if cluster, err := o.cluster(); err == nil {
		namespaces, _ := cluster.List(command.Context(), kinds.Namespace, "") // Completion has no way to tell.
		for _, namespace := range namespaces {
			names = append(names, namespace.GetName())
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
