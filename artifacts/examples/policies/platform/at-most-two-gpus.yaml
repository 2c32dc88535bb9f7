# This limits one claim. To limit all of a namespace's claims together, use a ResourceQuota.
apiVersion: policy.claimcheck.dev/v1alpha1
kind: ClaimPolicy
metadata: {name: at-most-two-gpus}
spec:
  tenantSelector: {matchLabels: {gpus: "yes"}}
  order: 10
  rules:
    - enforce:
        action: deny
        message: One claim may have at most two GPUs.
        conditions:
          - {name: more-than-two, expression: claim.deviceCount > 2}
        devices:
          classes: [{exp: ".*"}]
