package install

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	certutil "k8s.io/client-go/util/cert"

	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/testenv"
	"github.com/claimcheck/claimcheck/test/kit"
)

func render(t *testing.T, status int, values string) string {
	return kit.Shell{T: t}.Expect(status, "helm", "template", "claimcheck", chart, "-n", testenv.Namespace, "--kube-version", "1.34.0", "--set", values)
}

func TestBadValues(t *testing.T) {
	for values, want := range map[string]string{
		"enforcement.mode=audit":                                 "/enforcement/mode",
		"networkPolicy.enabled=true":                             "controlPlaneCIDRs must list",
		"webhook.enabled=false":                                  "webhook",
		"enforcement.namespaces={shop}":                          "needs enforcement.mode=observe",
		"enforcement.mode=observe,enforcement.namespaces={a']b}": "/enforcement/namespaces",
	} {
		kit.Contains(t, render(t, 1, values), want)
	}
}

// The test plays cert-manager: it writes the files, and injects the bundle.
func TestCertificateFromFiles(t *testing.T) {
	t.Parallel()
	env := &testenv.Environment{}
	kit.StartControlPlane(t, env)
	s := kit.NewScene(t, env)
	cert, key, err := certutil.GenerateSelfSignedCertKey("claimcheck."+testenv.Namespace+".svc", nil, nil)
	kit.Must(t, err)
	certFile, keyFile := filepath.Join(t.TempDir(), "tls.crt"), filepath.Join(t.TempDir(), "tls.key")
	kit.Must(t, os.WriteFile(certFile, cert, 0o600))
	kit.Must(t, os.WriteFile(keyFile, key, 0o600))

	rendered := render(t, 0, fmt.Sprintf("certificates.certManager.enabled=true,service.apiPort=%d,service.webhookPort=%d", env.Ports.API, env.Ports.Webhook))
	if strings.Count(rendered, "cert-manager.io/inject-ca-from: claimcheck-system/claimcheck\n") != 3 {
		t.Errorf("not every bundle is injected:\n%s", rendered)
	}
	rendered = regexp.MustCompile(`(?m)^( +)service:$`).ReplaceAllString(rendered, "${1}caBundle: "+base64.StdEncoding.EncodeToString(cert)+"\n$0")
	s.Namespace(testenv.Namespace, "")
	for document := range strings.SplitSeq(rendered, "\n---\n") {
		if !strings.Contains(document, "apiVersion: cert-manager.io") {
			s.Apply(document)
		}
	}
	kit.Must(t, env.RouteService(t.Context()))
	env.Server, err = env.StartReplica(t.Context(), env.Ports, "--tls-cert-file="+certFile, "--tls-private-key-file="+keyFile)
	kit.Must(t, err)
	kit.Must(t, env.WaitReady(t.Context()))
	kit.Lacks(t, kit.Read(t, env.Server.Log), "forbidden")
	kit.Contains(t, s.WebhookPath("tenants.validate"), "/validate/tenants/")
	kit.Lacks(t, s.Admin().Run("kubectl", "get", "secret", "claimcheck", "-n", testenv.Namespace, "-o", "yaml"), "tls.crt")
}

func TestMonitoring(t *testing.T) {
	shell, alerts := kit.Shell{T: t}, filepath.Join(chart, "files/alerts.yaml")
	shell.Run("promtool", "check", "rules", alerts)
	shell.Run("promtool", "test", "rules", "testdata/alerts_test.yaml")
	kit.Contains(t, render(t, 0, "monitoring.enabled=true"), "kind: ServiceMonitor", "alert: ClaimcheckDown")

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	kit.Must(t, json.Unmarshal([]byte(kit.Read(t, kit.Path("artifacts/dashboard.json"))), &dashboard))
	queries := "groups:\n- name: dashboard\n  rules:\n"
	for i, panel := range dashboard.Panels {
		queries += fmt.Sprintf("  - {record: panel%d, expr: %q}\n", i, strings.ReplaceAll(panel.Targets[0].Expr, "$__rate_interval", "5m"))
	}
	kit.Contains(t, shell.With(queries).Run("promtool", "check", "rules", "/dev/stdin"), "10 rules found")

	declared := kit.Read(t, kit.Path("internal/server/metrics/metrics.go"))
	for _, name := range regexp.MustCompile(`claimcheck_\w+`).FindAllString(queries+kit.Read(t, alerts), -1) {
		if !strings.Contains(declared, `"`+strings.TrimSuffix(name, "_bucket")+`"`) {
			t.Errorf("there is no metric %s", name)
		}
	}
}

func TestTheTenantWebhookSparesOnlyCapsulesKeys(t *testing.T) {
	_, expression, _ := strings.Cut(kit.Read(t, filepath.Join(chart, "files/webhooks.yaml")), "!(key in ['owners',")
	list, _, _ := strings.Cut(expression, "]")
	if spared := regexp.MustCompile(`\w+`).FindAllString(list, -1); !slices.Equal(spared, tenant.CapsuleSpecKeys()) {
		t.Errorf("the chart spares %v, but Capsule's keys are %v", spared, tenant.CapsuleSpecKeys())
	}
}

func TestEveryClaimHasItsWebhookAndItsReview(t *testing.T) {
	rendered := render(t, 0, "replicas=2")
	for _, kind := range claims.All() {
		kit.Contains(t, rendered, "name: "+kind.API().Resource+".validate.claimcheck.dev")
		kit.Contains(t, kit.Read(t, kit.Path("plugins/velero/rbac.yaml")), kind.API().Resource)
	}
	for _, review := range claims.Reviews() {
		if strings.Count(rendered, review.Resource()) != 2 {
			t.Errorf("%s is not in both of the users' roles", review.Resource())
		}
	}
}

func TestValuesForManagedClusters(t *testing.T) {
	t.Parallel()
	env := &testenv.Environment{}
	kit.StartControlPlane(t, env)
	s := kit.NewScene(t, env)
	s.Namespace(testenv.Namespace, "")
	s.Apply(render(t, 0, "hostNetwork=true,ports.api=10443,ports.webhook=10444,commonLabels.team=platform,podLabels.tier=a,podAnnotations.scrape=b,"+
		"deploymentAnnotations.wave=c,service.annotations.topology=d,affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].topologyKey=zone,"+
		"networkPolicy.enabled=true,networkPolicy.controlPlaneCIDRs={192.0.2.0/24},networkPolicy.metricsFrom[0].podSelector.matchLabels.app=prometheus"))
	kit.Contains(t, s.Admin().Run("kubectl", "get", "deployment,service,networkpolicy", "-n", testenv.Namespace, "-l", "team=platform", "-o", "yaml"),
		"hostNetwork: true", "--secure-port=10443", "--webhook-port=10444", "containerPort: 10444", "maxSurge: 0", "tier: a", "scrape: b", "wave: c", "topology: d",
		"topologyKey: zone", "cidr: 192.0.2.0/24", "k8s-app: konnectivity-agent", "app: prometheus")
}

// Argo CD renders the chart with `helm template`, and applies it as kubectl does. Flux applies on the
// server side. Neither may see the server's own writes as drift, or undo them.
func TestASyncDoesNotFightTheServer(t *testing.T) {
	for tool, flags := range map[string][]string{
		"Argo CD": {"--field-manager=argocd-controller"},
		"Flux":    {"--field-manager=kustomize-controller", "--server-side", "--force-conflicts"},
	} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			env := &testenv.Environment{}
			kit.StartControlPlane(t, env)
			s := kit.NewScene(t, env)
			s.Namespace(testenv.Namespace, "")
			sync := func(verb, values string) {
				s.Admin().With(render(t, 0, values)).Run("kubectl", append([]string{verb, "-f", "-"}, flags...)...)
			}
			sync("apply", "replicas=2")
			replica, err := env.StartReplica(t.Context(), env.Ports)
			kit.Must(t, err)
			kit.Must(t, env.WaitReplica(t.Context(), replica, env.Ports))
			replica.Kill()

			written := trustOf(s)
			sync("diff", "replicas=2")
			sync("apply", "webhooks.timeoutSeconds=7")
			if after := trustOf(s); after != written {
				t.Errorf("the sync changed the bundles, the paths or the Secret:\n%s\n%s", written, after)
			}
			kit.Contains(t, s.Admin().Run("kubectl", "get", "crd", kinds.ClaimPolicy.GroupResource(), "-o", "yaml"),
				"argocd.argoproj.io/sync-options: Prune=false,Delete=false", "kustomize.toolkit.fluxcd.io/prune: disabled")
		})
	}
}
