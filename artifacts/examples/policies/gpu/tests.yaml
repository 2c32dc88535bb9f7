apiVersion: claimcheck.dev/v1alpha1
kind: PolicyTest
state: [tenant.yaml]
cases:
  - name: no devices outside the profile
    namespace: web
    classNames: [solar-gpu]
    expect: {reason: DeviceClassDeniedByRule, rule: 0}
  - name: by name, by pattern and by label
    namespace: lab
    classNames: [solar-gpu, solar-gpu-h100, pooled]
    expect: {allowed: true}
  - name: quarantine beats the grant
    namespace: lab
    classNames: [solar-gpu-broken]
    expect: {reason: DeviceClassDeniedByRule, rule: 2}
  - name: a fallback counts too
    namespace: lab
    claim:
      kind: ResourceClaim
      spec:
        devices:
          requests:
            - name: gpu
              firstAvailable:
                - {name: best, deviceClassName: solar-gpu}
                - {name: spare, deviceClassName: other-gpu}
    expect: {reason: DeviceClassDeniedByRule, rule: 0}
---
apiVersion: v1
kind: NamespaceList
items:
  - metadata: {name: web, labels: {capsule.clastix.io/tenant: solar}}
  - metadata: {name: lab, labels: {capsule.clastix.io/tenant: solar, device-profile: gpu}}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClassList
items:
  - metadata: {name: solar-gpu}
  - metadata: {name: solar-gpu-h100}
  - metadata: {name: solar-gpu-broken, labels: {devices.example.com/quarantined: "true"}}
  - metadata: {name: pooled, labels: {devices.example.com/tenant: solar, devices.example.com/pool: gpu}}
  - metadata: {name: other-gpu}
