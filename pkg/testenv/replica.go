package testenv

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// StartReplica runs the server with the arguments and service account of the installed
// Deployment, followed by ServerArgs and args. It does not wait until the replica is ready.
func (e *Environment) StartReplica(ctx context.Context, ports Ports, args ...string) (*Process, error) {
	e.Binary = cmp.Or(e.Binary, os.Getenv("CLAIMCHECK_BINARY"))
	if e.Binary == "" {
		build := exec.CommandContext(ctx, "go", "build", "-o", e.path("claimcheck"), "github.com/claimcheck/claimcheck/cmd/apiserver")
		if output, err := build.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("building the server: %w\n%s", err, output)
		}
		e.Binary = e.path("claimcheck")
	}
	var deployment appsv1.Deployment
	if err := e.Client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: "claimcheck"}, &deployment); err != nil {
		return nil, err
	}
	pod := &deployment.Spec.Template.Spec
	config, err := e.ServiceAccount(ctx, Namespace, pod.ServiceAccountName)
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("claimcheck-%d", len(e.processes))
	kubeconfig, err := e.WriteKubeconfig(name+".kubeconfig", config)
	if err != nil {
		return nil, err
	}
	local := []string{"--kubeconfig=" + kubeconfig, "--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", ports.API), fmt.Sprint("--webhook-port=", ports.Webhook)}
	return e.Run(name, e.Binary, slices.Concat(local, pod.Containers[0].Args, e.ServerArgs, args), memoryLimit(&pod.Containers[0]))
}

// memoryLimit is the variable that a kubelet would set from the container's limit.
func memoryLimit(container *corev1.Container) []string {
	if limit := container.Resources.Limits.Memory(); !limit.IsZero() {
		return []string{fmt.Sprint("GOMEMLIMIT=", limit.Value())}
	}
	return nil
}

// ServiceAccount returns a config with a token of an existing service account.
func (e *Environment) ServiceAccount(ctx context.Context, namespace, name string) (*rest.Config, error) {
	const year = 365 * 24 * 60 * 60
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(year))}}
	err := e.Client.SubResource("token").Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}, token)
	config := rest.AnonymousClientConfig(e.Config)
	config.BearerToken = token.Status.Token
	return config, err
}
