apiVersion: policy.claimcheck.dev/v1alpha1
kind: ClaimPolicy
metadata: {name: no-shared-volumes-in-dev}
spec:
  tenantSelector: {}
  order: 10
  rules:
    - namespaceSelector: {matchExpressions: [{key: env, operator: NotIn, values: [prod]}]}
      enforce:
        action: deny
        message: Development gets no ReadWriteMany volumes.
        conditions:
          - {name: shared, expression: "'ReadWriteMany' in claim.accessModes"}
        storage:
          classes: [{exp: ".*"}]
