# Teaches claimcheck a kind of your own: a Cache makes one claim for each of its members.
apiVersion: claimcheck.dev/v1alpha1
kind: ClaimMaker
metadata: {name: caches}
spec:
  kinds: [{group: example.com, kind: Cache, resource: caches, versions: [v1]}]
  creator: system:serviceaccount:caches:operator
  matchCondition: has(object.spec.disk)
  claims:
    - when: has(object.spec.disk)
      name: object.metadata.name + '-' + string(replica)
      replicas: object.spec.?members.orValue(1)
      fields:
        spec.accessModes: "['ReadWriteOnce']"
        spec.storageClassName: object.spec.disk.?class
        spec.resources.requests.storage: object.spec.disk.size
tests:
  - name: two members
    object: {apiVersion: example.com/v1, kind: Cache, metadata: {name: hot}, spec: {members: 2, disk: {size: 5Gi}}}
    claims:
      - names: [hot-0, hot-1]
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}}
