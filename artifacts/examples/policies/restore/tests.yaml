apiVersion: claimcheck.dev/v1alpha1
kind: PolicyTest
state: [tenant.yaml]
cases:
  - &handoff
    name: OADP hands the volume over
    namespace: shop
    user: system:serviceaccount:openshift-adp:velero
    operation: UPDATE
    claim: {spec: {volumeName: staged}}
    expect: {allowed: true, rule: 0}
  - <<: *handoff
    name: the owner cannot take it
    user: alice
    expect: &refused {reason: VolumeNotGranted}
  - <<: *handoff
    name: not in a namespace without the profile
    namespace: shop-plain
    expect: *refused
  - <<: *handoff
    name: not on creation
    operation: CREATE
    expect: *refused
  - <<: *handoff
    name: not a volume staged for another namespace
    claim: {spec: {volumeName: staged-for-blog}}
    expect: *refused
  - <<: *handoff
    name: not a volume without a claimRef
    claim: {spec: {volumeName: loose}}
    expect: *refused
  - <<: *handoff
    name: never another Tenant's volume
    claim: {spec: {volumeName: theirs}}
    expect: {reason: CrossTenantVolume}
---
apiVersion: v1
kind: NamespaceList
items:
  - metadata: {name: shop, labels: {capsule.clastix.io/tenant: solar, storage-profile: restore}}
  - metadata: {name: shop-plain, labels: {capsule.clastix.io/tenant: solar}}
---
apiVersion: v1
kind: PersistentVolumeList
items:
  - metadata: {name: staged}
    spec: {claimRef: {namespace: openshift-adp, name: shop-plain-nightly-x7k2p}}
  - metadata: {name: staged-for-blog}
    spec: {claimRef: {namespace: openshift-adp, name: blog-nightly-x7k2p}}
  - metadata: {name: loose}
  - metadata: {name: theirs, labels: {capsule.clastix.io/tenant: wind}}
    spec: {claimRef: {namespace: openshift-adp, name: shop-nightly-x7k2p}}
