apiVersion: claimcheck.dev/v1alpha1
kind: ClaimMaker
metadata: {name: prometheus-operator}
spec:
  kinds:
    - {group: monitoring.coreos.com, kind: Prometheus, resource: prometheuses, versions: [v1]}
    - {group: monitoring.coreos.com, kind: PrometheusAgent, resource: prometheusagents, versions: [v1alpha1]}
    - {group: monitoring.coreos.com, kind: Alertmanager, resource: alertmanagers, versions: [v1]}
    - {group: monitoring.coreos.com, kind: ThanosRuler, resource: thanosrulers, versions: [v1]}
  creator: system:serviceaccount:kube-system:statefulset-controller
  matchCondition: "has(object.spec.storage) && !has(object.spec.storage.emptyDir) || [object.spec].exists(pod, $podClaims)"
  variables:
    - {name: spec, expression: "object.?spec.orValue({})"}
    - name: set
      expression: >-
        {'Prometheus': 'prometheus', 'PrometheusAgent': 'prom-agent', 'Alertmanager': 'alertmanager', 'ThanosRuler': 'thanos-ruler'}[object.kind] +
        '-' + object.metadata.name
    - {name: volume, expression: "variables.set + (object.kind == 'ThanosRuler' ? '-data' : '-db')"}
    - name: shards
      expression: >-
        lists.range([1, int(variables.spec.?shards.orValue(1))].max()).map(shard, variables.set + (shard == 0 ? '' : '-shard-' + string(shard)))
    - {name: storage, expression: "has(variables.spec.storage) && !has(variables.spec.storage.emptyDir) ? [variables.spec.storage] : []"}
  claims:
    - forEach: variables.shards
      when: variables.storage.exists(storage, !has(storage.ephemeral))
      name: variables.spec.storage.?volumeClaimTemplate.?metadata.?name.orValue(variables.volume) + '-' + item + '-' + string(replica)
      replicas: variables.spec.?replicas.orValue(1)
      fields:
        metadata: variables.spec.storage.?volumeClaimTemplate.?metadata
        spec: variables.spec.storage.?volumeClaimTemplate.?spec
        spec.accessModes: variables.spec.storage.?volumeClaimTemplate.?spec.?accessModes.orValue(['ReadWriteOnce'])
  pods:
    - forEach: variables.shards
      name: item + '-' + string(replica)
      replicas: variables.spec.?replicas.orValue(1)
      fields:
        spec.containers: variables.spec.?containers
        spec.volumes: >-
          variables.storage.filter(storage, has(storage.ephemeral)).map(storage, dyn({'name': variables.volume, 'ephemeral': storage.ephemeral})) +
          variables.spec.?volumes.orValue([])
tests:
  - name: shards
    object:
      apiVersion: monitoring.coreos.com/v1
      kind: Prometheus
      metadata: {name: main}
      spec: {shards: 2, replicas: 2, storage: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 1Gi}}}}}}
    claims:
      - names: [prometheus-main-db-prometheus-main-0, prometheus-main-db-prometheus-main-1]
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
      - names: [prometheus-main-db-prometheus-main-shard-1-0, prometheus-main-db-prometheus-main-shard-1-1]
  - name: a named template
    object:
      apiVersion: monitoring.coreos.com/v1
      kind: Alertmanager
      metadata: {name: main}
      spec: {storage: {volumeClaimTemplate: {metadata: {name: data}}}}
    claims: [{names: [data-alertmanager-main-0]}]
  - name: an ephemeral volume comes before the template
    object:
      apiVersion: monitoring.coreos.com/v1
      kind: ThanosRuler
      metadata: {name: main}
      spec: {storage: {volumeClaimTemplate: {}, ephemeral: {volumeClaimTemplate: {spec: {}}}}}
    claims: [{names: [thanos-ruler-main-0-thanos-ruler-main-data]}]
  - name: an emptyDir comes before both
    object:
      apiVersion: monitoring.coreos.com/v1alpha1
      kind: PrometheusAgent
      metadata: {name: main}
      spec: {storage: {volumeClaimTemplate: {}, emptyDir: {}}}
    claims: []
