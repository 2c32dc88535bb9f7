# No devices at all, except the Tenant's own GPUs in namespaces that the platform has picked.
apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata:
  name: solar
spec:
  owners:
    - {kind: User, name: alice}
  rules:
    - enforce:
        action: deny
        devices:
          classes: [{exp: ".*"}]
    - namespaceSelector:
        matchLabels: {device-profile: gpu}
      enforce:
        action: allow
        devices:
          classes:
            - exact: [solar-gpu]
            - exp: "^solar-gpu-[a-z0-9-]+$"
            - selector:
                matchLabels: {devices.example.com/tenant: solar, devices.example.com/pool: gpu}
    # This comes last, so it beats the grant.
    - namespaceSelector:
        matchLabels: {device-profile: gpu}
      enforce:
        action: deny
        devices:
          classes:
            - selector:
                matchLabels: {devices.example.com/quarantined: "true"}
