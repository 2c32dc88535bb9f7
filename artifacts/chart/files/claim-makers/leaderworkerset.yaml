apiVersion: claimcheck.dev/v1alpha1
kind: ClaimMaker
metadata: {name: leaderworkerset}
spec:
  kinds: [{group: leaderworkerset.x-k8s.io, kind: LeaderWorkerSet, resource: leaderworkersets, versions: [v1]}]
  creator: system:serviceaccount:kube-system:statefulset-controller
  matchCondition: >-
    [object.spec.leaderWorkerTemplate].exists(group, has(group.volumeClaimTemplates) ||
    [?group.?leaderTemplate.?spec, ?group.?workerTemplate.?spec].exists(pod, $podClaims))
  variables:
    - {name: group, expression: object.spec.leaderWorkerTemplate}
    - {name: groups, expression: "object.spec.?replicas.orValue(1)"}
    - {name: workers, expression: "variables.group.?size.orValue(1) - 1"}
  claims:
    - &leaders
      forEach: variables.group.?volumeClaimTemplates.orValue([])
      name: item.metadata.name + '-' + object.metadata.name + '-' + string(replica)
      replicas: variables.groups
      # The controller copies no other field.
      fields:
        spec.accessModes: item.spec.?accessModes
        spec.storageClassName: item.spec.?storageClassName
        spec.volumeMode: item.spec.?volumeMode
        spec.resources: item.spec.?resources
    - <<: *leaders
      when: variables.workers > 0
      name: item.metadata.name + '-' + object.metadata.name + '-' + string(replica / variables.workers) + '-' + string(replica % variables.workers + 1)
      replicas: variables.groups * variables.workers
  pods:
    - name: object.metadata.name + '-' + string(replica)
      replicas: variables.groups
      fields: {spec: "variables.group.?leaderTemplate.or(variables.group.?workerTemplate).?spec"}
    - when: variables.workers > 0
      name: object.metadata.name + '-' + string(replica / variables.workers) + '-' + string(replica % variables.workers + 1)
      replicas: variables.groups * variables.workers
      fields: {spec: "variables.group.?workerTemplate.?spec"}
tests:
  - name: leaders and workers
    object:
      apiVersion: leaderworkerset.x-k8s.io/v1
      kind: LeaderWorkerSet
      metadata: {name: llm}
      spec:
        replicas: 2
        leaderWorkerTemplate:
          size: 3
          volumeClaimTemplates: [{metadata: {name: model}, spec: {storageClassName: fast, volumeName: dropped}}]
          workerTemplate: {spec: {resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]}}
    claims:
      - {names: [model-llm-0, model-llm-1], spec: {storageClassName: fast}}
      - {names: [model-llm-0-1, model-llm-0-2, model-llm-1-1, model-llm-1-2]}
    templates: {gpu: 6}
