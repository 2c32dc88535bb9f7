apiVersion: claimcheck.dev/v1alpha1
kind: ClaimMaker
metadata: {name: kuberay}
spec:
  kinds:
    - {group: ray.io, kind: RayCluster, resource: rayclusters, versions: [v1]}
    - {group: ray.io, kind: RayJob, resource: rayjobs, versions: [v1]}
    - {group: ray.io, kind: RayService, resource: rayservices, versions: [v1]}
  creator: system:serviceaccount:default:kuberay-operator
  matchCondition: >-
    [object.spec, ?object.spec.?rayClusterSpec, ?object.spec.?rayClusterConfig].exists(cluster, cluster.?gcsFaultToleranceOptions.?backend.hasValue() ||
    ([?cluster.?headGroupSpec] + cluster.?workerGroupSpecs.orValue([])).map(group, group.template.spec).exists(pod, $podClaims))
  variables:
    - {name: cluster, expression: "object.spec.?rayClusterSpec.or(object.spec.?rayClusterConfig).orValue(object.spec)"}
    - {name: name, expression: "object.metadata.name + (object.kind == 'RayCluster' ? '' : '-xxxxx')"}
  claims:
    - forEach: "[?variables.cluster.?gcsFaultToleranceOptions]"
      when: item.?backend.orValue('') == 'rocksdb' && !item.?storage.?claimName.hasValue()
      name: variables.name + '-gcs-pvc'
      fields:
        spec.accessModes: item.?storage.?accessModes.orValue(['ReadWriteOnce'])
        spec.storageClassName: item.?storage.?storageClassName
        spec.resources.requests.storage: item.?storage.?size.orValue('1Gi')
  pods:
    - forEach: "[?variables.cluster.?headGroupSpec]"
      name: variables.name + '-head-xxxxx'
      fields: {spec: "item.?template.?spec"}
    - forEach: variables.cluster.?workerGroupSpecs.orValue([])
      name: variables.name + '-' + item.groupName.lowerAscii() + '-worker-xxxxx'
      replicas: >-
        item.?suspend.orValue(false) ? 0 :
        [item.?minReplicas.orValue(0), [item.?replicas.orValue(0), ?item.?maxReplicas].min()].max() * item.?numOfHosts.orValue(1)
      fields: {spec: "item.?template.?spec"}
      notes: [{when: "variables.cluster.?enableInTreeAutoscaling.orValue(false)", message: "the autoscaler may add workers, which are not counted"}]
tests:
  - name: workers on several hosts
    object:
      apiVersion: ray.io/v1
      kind: RayCluster
      metadata: {name: ray}
      spec:
        gcsFaultToleranceOptions: {backend: rocksdb}
        workerGroupSpecs:
          - groupName: GPU
            replicas: 1
            minReplicas: 2
            numOfHosts: 4
            template: {spec: {containers: [{resources: {limits: {deviceclass.resource.kubernetes.io/gpu: 1}}}]}}
    claims:
      - {names: [ray-gcs-pvc], spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
      - {names: [ray-gpu-worker-xxxxx-extended-resources-xxxxx], replicas: 8}
