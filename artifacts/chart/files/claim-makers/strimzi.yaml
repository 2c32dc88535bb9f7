apiVersion: claimcheck.dev/v1alpha1
kind: ClaimMaker
metadata: {name: strimzi}
spec:
  kinds:
    - {group: kafka.strimzi.io, kind: KafkaNodePool, resource: kafkanodepools, versions: [v1, v1beta2]}
    - {group: kafka.strimzi.io, kind: Kafka, resource: kafkas, versions: [v1, v1beta2]}
  creator: system:serviceaccount:kafka:strimzi-cluster-operator
  matchCondition: >-
    [object.spec, ?object.spec.?kafka, ?object.spec.?zookeeper].exists(nodes, has(nodes.storage) &&
    ([nodes.storage] + nodes.storage.?volumes.orValue([])).exists(disk, disk.type == 'persistent-claim'))
  variables:
    - {name: isPool, expression: "object.kind == 'KafkaNodePool'"}
    - {name: switches, expression: "object.metadata.?annotations.orValue({})"}
    # A Kafka has nodes of its own only in the releases that came before node pools and KRaft.
    - name: groups
      expression: >-
        variables.isPool ? [{'nodes': object.spec, 'name': dyn(object.metadata.?labels[?'strimzi.io/cluster'].orValue('xxxxx') + '-' + object.metadata.name)}] :
        ['kafka', 'zookeeper'].filter(role, object.spec[?role].?storage.hasValue() &&
        variables.switches[?(role == 'kafka' ? 'strimzi.io/node-pools' : 'strimzi.io/kraft')].orValue('') != 'enabled').
        map(role, {'nodes': object.spec[role], 'name': dyn(object.metadata.name + '-' + role)})
    - name: disks
      expression: >-
        variables.groups.filter(group, has(group.nodes.storage)).map(group,
        ([group.nodes.storage] + group.nodes.storage.?volumes.orValue([])).filter(disk, disk.type == 'persistent-claim').map(disk,
        {'disk': disk, 'nodes': group.nodes,
        'prefix': dyn((group.nodes.storage.type == 'jbod' ? 'data-' + string(disk.id) : 'data') + '-' + group.name)})).flatten()
    # The pools of a cluster share one range of IDs. Those of new nodes are guessed.
    - {name: ids, expression: "stored.?status.?nodeIds.orValue([])"}
  claims:
    - forEach: variables.disks
      name: >-
        item.prefix + '-' + string(replica < size(variables.ids) ? variables.ids[replica] :
        ([-1] + variables.ids).max() + 1 + replica - size(variables.ids))
      replicas: item.nodes.replicas
      resized: "true"
      fields:
        metadata: item.nodes.?template.?persistentVolumeClaim.?metadata
        spec.accessModes: "['ReadWriteOnce']"
        spec.volumeMode: "'Filesystem'"
        spec.storageClassName: item.disk.?class
        spec.volumeAttributesClassName: item.disk.?volumeAttributesClass
        spec.selector.matchLabels: optional.ofNonZeroValue(item.disk.?selector.orValue({}))
        spec.resources.requests.storage: item.disk.?size
  unforeseen:
    - when: variables.disks.exists(item, has(item.disk.overrides))
      message: its storage has overrides, with which older releases give single brokers another class
tests:
  - name: a pool with JBOD that grows
    object: &pool
      apiVersion: kafka.strimzi.io/v1
      kind: KafkaNodePool
      metadata: {name: brokers, labels: {strimzi.io/cluster: bus}}
      spec:
        replicas: 3
        storage:
          type: jbod
          volumes: [{id: 0, type: ephemeral}, {id: 1, type: persistent-claim, size: 100Gi, class: fast, selector: {rack: a}}]
    others: [{<<: *pool, status: {nodeIds: [3, 7]}}]
    claims:
      - names: [data-1-bus-brokers-3, data-1-bus-brokers-7, data-1-bus-brokers-8]
        spec:
          storageClassName: fast
          volumeMode: Filesystem
          accessModes: [ReadWriteOnce]
          selector: {matchLabels: {rack: a}}
          resources: {requests: {storage: 100Gi}}
  - name: a Kafka with ZooKeeper
    object: &kafka
      apiVersion: kafka.strimzi.io/v1beta2
      kind: Kafka
      metadata: {name: bus}
      spec:
        kafka: {replicas: 2, storage: {type: persistent-claim, size: 10Gi}}
        zookeeper: {replicas: 1, storage: {type: persistent-claim, size: 1Gi}}
    claims: [{names: [data-bus-kafka-0, data-bus-kafka-1]}, {names: [data-bus-zookeeper-0]}]
  - name: a Kafka that has moved to pools
    object: {<<: *kafka, metadata: {name: bus, annotations: {strimzi.io/node-pools: enabled, strimzi.io/kraft: enabled}}}
    claims: []
