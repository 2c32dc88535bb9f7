# One rule for all Tenants: a VolumeAttributesClass cannot buy a faster tier past the class lists.
apiVersion: policy.claimcheck.dev/v1alpha1
kind: ClaimPolicy
metadata: {name: basic-tier-for-all}
spec:
  tenantSelector: {}
  rules:
    - enforce:
        action: allow
        message: Only the attributes class basic is open to all.
        storage:
          attributesClasses: [{exact: [basic]}]
