apiVersion: claimcheck.dev/v1alpha1
kind: PolicyTest
state: [.]
cases:
  - name: production has its own default
    namespace: web-prod
    claim: {}
    expect: {allowed: true, sets: {storageClassName: replicated}}
  - name: development has another
    namespace: web-dev
    claim: {}
    expect: {allowed: true, sets: {storageClassName: standard}}
  - name: and may not use production's
    namespace: web-dev
    claim: {spec: {storageClassName: replicated}}
    expect: {reason: StorageClassNotAllowed}
  - name: nor may a namespace without the label
    namespace: ml
    claim: {spec: {storageClassName: replicated}}
    expect: {reason: StorageClassNotAllowed}
  - name: up to the cap
    namespace: web-prod
    claim: {spec: {storageClassName: fast, resources: {requests: {storage: 100Gi}}}}
    expect: {allowed: true}
  - name: over the cap
    namespace: web-prod
    claim: {spec: {storageClassName: fast, resources: {requests: {storage: 101Gi}}}}
    expect: {reason: StorageClassDeniedByRule, policy: size-cap}
  - name: no shared volumes in development
    namespace: web-dev
    claim: {spec: {accessModes: [ReadWriteMany]}}
    expect: {reason: StorageClassDeniedByRule, policy: no-shared-volumes-in-dev}
  - name: the basic tier
    namespace: ml
    claim: {spec: {volumeAttributesClassName: basic}}
    expect: {allowed: true}
  - name: no other tier
    namespace: ml
    claim: {spec: {volumeAttributesClassName: turbo}}
    expect: {reason: AttributesClassNotAllowed}
  - name: no GPUs without the label
    namespace: web-prod
    classNames: [gpu]
    expect: {reason: DeviceClassDeniedByRule, policy: no-gpus}
  - name: two GPUs with it
    namespace: ml
    classNames: [gpu, gpu]
    expect: {allowed: true}
  - name: but not all of a node's
    namespace: ml
    claim: {kind: ResourceClaim, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, allocationMode: All}}]}}}
    expect: {reason: DeviceClassDeniedByRule, policy: at-most-two-gpus}
---
{apiVersion: capsule.clastix.io/v1beta2, kind: Tenant, metadata: {name: web}}
---
{apiVersion: capsule.clastix.io/v1beta2, kind: Tenant, metadata: {name: ml, labels: {gpus: "yes"}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: web-dev, labels: {capsule.clastix.io/tenant: web, env: dev}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: web-prod, labels: {capsule.clastix.io/tenant: web, env: prod}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: ml, labels: {capsule.clastix.io/tenant: ml}}}
