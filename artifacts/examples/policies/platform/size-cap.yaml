# The last match wins, so a limit comes after the rules that allow a class: its order is higher.
apiVersion: policy.claimcheck.dev/v1alpha1
kind: ClaimPolicy
metadata: {name: size-cap}
spec:
  tenantSelector: {}
  order: 10
  rules:
    - enforce:
        action: deny
        message: A fast volume may have at most 100Gi.
        conditions:
          - {name: too-big, expression: "claim.size.isGreaterThan(quantity('100Gi'))"}
        storage:
          classes: [{exact: [fast]}]
