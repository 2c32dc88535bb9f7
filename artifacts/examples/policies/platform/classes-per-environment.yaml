# Development may use two classes and production three, and each has its own default.
# A namespace without the label counts as development, so that none escapes.
apiVersion: policy.claimcheck.dev/v1alpha1
kind: ClaimPolicy
metadata: {name: classes-per-environment}
spec:
  tenantSelector: {}
  rules:
    - namespaceSelector: {matchExpressions: [{key: env, operator: NotIn, values: [prod]}]}
      mutate: [{storage: {class: standard}}]
      enforce:
        action: allow
        message: Development may use standard and fast.
        storage:
          classes: [{exact: [standard, fast]}]
    - namespaceSelector: {matchLabels: {env: prod}}
      mutate: [{storage: {class: replicated}}]
      enforce:
        action: allow
        storage:
          classes: [{exact: [standard, fast, replicated]}]
