apiVersion: claimcheck.dev/v1alpha1
kind: ClaimMaker
metadata: {name: cloudnative-pg}
spec:
  kinds: [{group: postgresql.cnpg.io, kind: Cluster, resource: clusters, versions: [v1]}]
  creator: system:serviceaccount:cnpg-system:cnpg-manager
  variables:
    - {name: instances, expression: "object.spec.?instances.orValue(1)"}
    # An instance that has been replaced leaves a gap in the numbers.
    - {name: serials, expression: "stored.?status.?instanceNames.orValue([]).map(name, int(name.substring(name.lastIndexOf('-') + 1)))"}
    - {name: offset, expression: "([0] + variables.serials).max() + 1 - size(variables.serials)"}
  claims:
    - &data
      forEach: "[{'storage': object.spec.?storage.orValue({})}]"
      name: object.metadata.name + '-' + string(variables.serials[?replica].orValue(variables.offset + replica))
      replicas: variables.instances
      resized: item.storage.?resizeInUseVolumes.orValue(true)
      fields:
        metadata: object.spec.?inheritedMetadata
        spec: item.storage.?pvcTemplate
        spec.accessModes: item.storage.?pvcTemplate.?accessModes.orValue(['ReadWriteOnce'])
        spec.storageClassName: item.storage.?storageClass
        spec.resources.requests.storage: item.storage.?size
    - <<: *data
      forEach: "[?object.spec.?walStorage].map(storage, {'storage': storage})"
      name: object.metadata.name + '-' + string(variables.serials[?replica].orValue(variables.offset + replica)) + '-wal'
    - <<: *data
      forEach: object.spec.?tablespaces.orValue([])
      name: >-
        object.metadata.name + '-' + string(variables.serials[?replica].orValue(variables.offset + replica)) + '-tbs-' +
        (item.name.startsWith('_') ? '1' + item.name.substring(1) : item.name).replace('$', '-').replace('_', '-').lowerAscii()
  pods:
    - name: object.metadata.name + '-' + string(variables.serials[?replica].orValue(variables.offset + replica))
      replicas: variables.instances
      fields:
        spec.volumes: "[?object.spec.?ephemeralVolumeSource].map(source, {'name': dyn('scratch-data'), 'ephemeral': source})"
  unforeseen:
    - when: object.spec.?bootstrap.?recovery.?volumeSnapshots.hasValue() && !has(stored.spec)
      message: its first instance is restored from snapshots, which are not looked for
tests:
  - name: data, WAL and a tablespace
    object:
      apiVersion: postgresql.cnpg.io/v1
      kind: Cluster
      metadata: {name: pg}
      spec:
        instances: 2
        storage: {size: 5Gi, storageClass: fast, pvcTemplate: {storageClassName: slow, volumeMode: Filesystem}}
        walStorage: {pvcTemplate: {accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Gi}}}}
        tablespaces: [{name: _Cold_data$, storage: {size: 9Gi}}]
        ephemeralVolumeSource: {volumeClaimTemplate: {spec: {storageClassName: local}}}
    claims:
      - names: [pg-1, pg-2]
        spec: {storageClassName: fast, volumeMode: Filesystem, accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}}
      - names: [pg-1-wal, pg-2-wal]
        spec: {accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Gi}}}
      - names: [pg-1-tbs-1cold-data-, pg-2-tbs-1cold-data-]
      - names: [pg-1-scratch-data, pg-2-scratch-data]
  - name: an instance that has been replaced
    object: {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: pg}, spec: {instances: 3, storage: {size: 1Gi}}}
    others: [{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: pg}, spec: {}, status: {instanceNames: [pg-2, pg-4]}}]
    claims: [{names: [pg-2, pg-4, pg-5]}]
