package main

import (
	"context"
	"errors"

	velerov1 "github.com/vmware-tanzu/velero/pkg/apis/velero/v1"
	"github.com/vmware-tanzu/velero/pkg/plugin/framework/common"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/forecast/makers"
	"github.com/claimcheck/claimcheck/internal/velero/backup"
)

// connection is what the action needs of the cluster, for one restore.
type connection struct {
	cluster ask.Cluster
	// mode is that of the plugin's ConfigMap, or "" if there is none.
	mode    func() (string, error)
	volumes func(context.Context) (*backup.Volumes, error)
	backup  func(context.Context, *makers.Table) (*backup.Backup, error)
}

func connect(restore *velerov1.Restore) (*connection, error) {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.QPS, config.Timeout, config.WarningHandler = -1, patience, rest.NoWarnings{}
	cluster, clusterErr := ask.Online(config)
	core, coreErr := corev1client.NewForConfig(config)
	objects, objectsErr := dynamic.NewForConfig(config)
	remote := backup.Remote{Client: objects, Namespace: restore.Namespace, Name: restore.Spec.BackupName}
	return &connection{
		cluster: cluster,
		volumes: remote.Volumes,
		backup:  remote.Read,
		mode: func() (string, error) {
			settings, err := common.GetPluginConfig(common.PluginKindRestoreItemAction, pluginName, core.ConfigMaps(restore.Namespace))
			if settings == nil {
				return "", err
			}
			return settings.Data["mode"], nil
		},
	}, errors.Join(clusterErr, coreErr, objectsErr)
}
