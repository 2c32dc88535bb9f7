package testenv

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// StartControlPlane starts the control plane alone, without claimcheck or the Tenant CRD.
func (e *Environment) StartControlPlane(ctx context.Context) error {
	if err := e.prepare(); err != nil {
		return err
	}
	if err := e.readVersion(ctx); err != nil {
		return err
	}
	etcd, etcdErr := e.tether("etcd", filepath.Join(e.Assets, "etcd"))
	apiserver, apiserverErr := e.tether("kube-apiserver", filepath.Join(e.Assets, "kube-apiserver"))
	log, logErr := os.Create(e.path("kube-apiserver.log"))
	if err := errors.Join(etcdErr, apiserverErr, logErr, os.Mkdir(e.path("etcd"), 0o700), os.Mkdir(e.path("pki"), 0o700)); err != nil {
		return err
	}
	e.apiserverLog = log
	if err := writeFrontProxyCertificates(e.path("pki")); err != nil {
		return err
	}
	e.plane = &envtest.Environment{
		UseExistingCluster: new(false), BinaryAssetsDirectory: e.Assets,
		ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Minute,
		ControlPlane: envtest.ControlPlane{
			Etcd:      &envtest.Etcd{Path: etcd, DataDir: e.path("etcd")},
			APIServer: &envtest.APIServer{Path: apiserver, CertDir: e.path("pki"), Out: log, Err: log},
		},
	}
	gates, apis := e.optionalFeatures()
	flags := map[string]string{
		"feature-gates":  gates,
		"runtime-config": apis,
		// No controller here gives namespaces their service account, or takes the taint off a new Node.
		"disable-admission-plugins":               "ServiceAccount,TaintNodesByCondition",
		"advertise-address":                       "127.0.0.1",
		"endpoint-reconciler-type":                "none",
		"shutdown-watch-termination-grace-period": "1s",
		"requestheader-client-ca-file":            e.path("pki/front-proxy-ca.crt"),
		"requestheader-allowed-names":             frontProxyName,
		"requestheader-username-headers":          "X-Remote-User",
		"requestheader-group-headers":             "X-Remote-Group",
		"requestheader-extra-headers-prefix":      "X-Remote-Extra-",
		"proxy-client-cert-file":                  e.path("pki/front-proxy.crt"),
		"proxy-client-key-file":                   e.path("pki/front-proxy.key"),
	}
	maps.Copy(flags, e.APIServerFlags)
	maps.DeleteFunc(flags, func(_, value string) bool { return value == "" })
	for flag, value := range flags {
		e.plane.ControlPlane.APIServer.Configure().Set(flag, value)
	}
	config, err := e.plane.Start()
	if err != nil {
		return fmt.Errorf("%w; see %s", err, log.Name())
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	e.Config = config
	if e.Client, err = client.New(config, client.Options{}); err != nil {
		return err
	}
	if e.Kubeconfig, err = e.WriteKubeconfig("kubeconfig", config); err != nil {
		return err
	}
	if e.ControllerManager {
		err = e.startControllerManager(gates)
	}
	if e.Scheduler && err == nil {
		err = e.startScheduler(gates)
	}
	return err
}

func (e *Environment) startScheduler(gates string) error {
	kubeconfig, err := e.AddUser("system:kube-scheduler")
	if err != nil {
		return err
	}
	_, err = e.Run("kube-scheduler", filepath.Join(e.Assets, "kube-scheduler"), []string{
		"--kubeconfig=" + kubeconfig, "--secure-port=0", "--leader-elect=false", "--feature-gates=" + gates,
	}, nil)
	return err
}

func (e *Environment) startControllerManager(gates string) error {
	kubeconfig, err := e.AddUser("system:kube-controller-manager")
	if err != nil {
		return err
	}
	_, err = e.Run("kube-controller-manager", filepath.Join(e.Assets, "kube-controller-manager"), []string{
		"--kubeconfig=" + kubeconfig, "--secure-port=0", "--leader-elect=false", "--use-service-account-credentials",
		"--kube-api-qps=200", "--kube-api-burst=400", "--pvclaimbinder-sync-period=2s", "--feature-gates=" + gates,
		"--controllers=persistentvolume-binder,pvc-protection,pv-protection,statefulset,ephemeral-volume,resource-claim-controller," +
			"clusterrole-aggregation,namespace,garbagecollector,resourcequota",
	}, nil)
	return err
}

// RestartAPIServer stops kube-apiserver, and starts it on the same port with these flags changed.
func (e *Environment) RestartAPIServer(flags map[string]string) error {
	apiserver := e.plane.ControlPlane.APIServer
	if err := apiserver.Stop(); err != nil {
		return err
	}
	for flag, value := range flags {
		apiserver.Configure().Set(flag, value)
	}
	return apiserver.Start()
}

// AddUser returns the path of a kubeconfig for a user who has no permissions yet.
func (e *Environment) AddUser(name string, groups ...string) (string, error) {
	user, err := e.plane.AddUser(envtest.User{Name: name, Groups: groups}, nil)
	if err != nil {
		return "", err
	}
	return e.WriteKubeconfig(filepath.Base(name)+".kubeconfig", user.Config())
}

// WriteKubeconfig saves the config's address and credentials in Dir, and returns the file's path.
func (e *Environment) WriteKubeconfig(file string, config *rest.Config) (string, error) {
	const name = "claimcheck-local"
	return e.path(file), clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData, Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, e.path(file))
}
