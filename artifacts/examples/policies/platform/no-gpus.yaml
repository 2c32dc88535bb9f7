# Only the Tenants with the label gpus=yes get devices.
apiVersion: policy.claimcheck.dev/v1alpha1
kind: ClaimPolicy
metadata: {name: no-gpus}
spec:
  tenantSelector:
    matchExpressions: [{key: gpus, operator: NotIn, values: ["yes"]}]
  order: 10
  rules:
    - enforce:
        action: deny
        message: This Tenant has no GPUs.
        devices:
          classes: [{exp: ".*"}]
