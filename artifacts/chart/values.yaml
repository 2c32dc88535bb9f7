image:
  repository: ghcr.io/claimcheck/claimcheck
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

enforcement:
  # enforce, or observe: refuse and change nothing, and report what would have been refused.
  mode: enforce
  # In mode observe, the namespaces that are enforced already.
  namespaces: []

webhooks:
  # Without webhooks, claimcheck only answers reviews.
  enabled: true
  # Guards the labels of Tenants' namespaces. Beside Capsule, it leaves the tenant label to Capsule.
  namespaceGuard: true
  timeoutSeconds: 10

warnings:
  # Warn whoever applies a workload whose claims would be denied or stay Pending. It never refuses.
  enabled: true
  # Also in the namespaces of no Tenant.
  outsideTenants: false

# The text of a file of ClaimMakers, for warnings on further kinds: --set-file claimMakers=FILE.
claimMakers: ""

labeller:
  enabled: true

# Who may hand a labelled volume to another Tenant's claim.
handover:
  users: []
  groups: []

capsule:
  # The CapsuleConfiguration behind the audiences Administrator and CapsuleUser.
  configuration: default
  # The user that Capsule's controller acts as, which is also the audience Controller.
  controller: system:serviceaccount:capsule-system:capsule
  # Give the Tenant's default StorageClass to a claim that names the cluster's, if the Tenant's list
  # would refuse that, as Capsule does: true, false, or auto for "where Capsule is installed".
  replaceDefaultClass: auto

crds:
  # The ClaimPolicy CRD. An uninstall leaves it.
  install: true

certificates:
  lifetime: 2160h
  certManager:
    # Let cert-manager issue the certificate and inject the CA bundles.
    enabled: false
    # Default: a CA of claimcheck's own.
    issuerRef: {}

service:
  apiPort: 443
  webhookPort: 9443
  annotations: {}

# The ports that the Pods listen on.
ports:
  api: 8443
  webhook: 9443

# For a control plane that cannot reach Pods, as on EKS with an overlay network. Each replica then
# needs a node of its own, with those two ports free.
hostNetwork: false

networkPolicy:
  # Let only kube-apiserver, konnectivity agents and metricsFrom reach the Pods.
  enabled: false
  # The addresses that kube-apiserver calls from. Write [] if it calls only through konnectivity.
  controlPlaneCIDRs: null
  # NetworkPolicy peers, such as Prometheus, that may reach the API port.
  metricsFrom: []

# Needs the Prometheus Operator's CRDs.
monitoring:
  # A ServiceMonitor and a PrometheusRule.
  enabled: false
  labels: {}

replicas: 2
resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 512Mi
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# For every object but the CRD.
commonLabels: {}
podLabels: {}
podAnnotations: {}
deploymentAnnotations: {}
extraArgs: []
