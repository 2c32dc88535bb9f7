apiVersion: claimcheck.dev/v1alpha1
kind: ClaimMaker
metadata: {name: tekton}
spec:
  kinds:
    - {group: tekton.dev, kind: PipelineRun, resource: pipelineruns, versions: [v1, v1beta1]}
    - {group: tekton.dev, kind: TaskRun, resource: taskruns, versions: [v1, v1beta1]}
  creator: system:serviceaccount:tekton-pipelines:tekton-pipelines-controller
  matchCondition: >-
    object.spec.?workspaces.orValue([]).exists(workspace, has(workspace.volumeClaimTemplate)) ||
    [?object.spec.?podTemplate, ?object.spec.?taskRunTemplate.?podTemplate].exists(pod, $podClaims) ||
    [?object.spec.?taskSpec].exists(pod, $podClaims)
  variables:
    - name: tasks
      expression: >-
        [?object.spec.?taskSpec] + (object.spec.?pipelineSpec.?tasks.orValue([]) + object.spec.?pipelineSpec.?finally.orValue([])).
        filter(task, has(task.taskSpec)).map(task, task.taskSpec)
    - {name: overrides, expression: "[object.spec] + object.spec.?taskRunSpecs.orValue([])"}
  claims:
    - forEach: object.spec.?workspaces.orValue([])
      when: has(item.volumeClaimTemplate)
      name: item.volumeClaimTemplate.?metadata.?name.orValue('pvc') + '-xxxxxxxxxx'
      fields: {metadata: "item.volumeClaimTemplate.?metadata", spec: "item.volumeClaimTemplate.?spec"}
  pods:
    - forEach: "[?object.spec.?taskRunTemplate.?podTemplate] + variables.overrides.map(run, [?run.?podTemplate, ?run.?taskPodTemplate]).flatten()"
      name: object.metadata.name + '-pod'
      fields: {spec.volumes: "item.?volumes"}
      notes: [{when: "object.kind == 'PipelineRun'", message: "each task's Pod gets such a claim, and one was counted"}]
    # Which tasks run at the same time cannot be told, so only policy judges these.
    - forEach: variables.tasks + variables.overrides
      name: object.metadata.name + '-xxxxx'
      replicas: "0"
      fields:
        spec.volumes: item.?volumes
        spec.containers: >-
          ([item, ?item.?stepTemplate] + ['steps', 'sidecars', 'stepSpecs', 'sidecarSpecs'].map(key, item[?key].orValue([])).flatten()).
          map(step, {'resources': step.?computeResources.orValue({})})
tests:
  - name: a task that is written into its run
    object:
      apiVersion: tekton.dev/v1
      kind: TaskRun
      metadata: {name: train}
      spec:
        taskSpec:
          steps: [{name: a, computeResources: {limits: {deviceclass.resource.kubernetes.io/gpu: 1}}}]
          volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {spec: {}}}}]
    claims: [{names: [train-xxxxx-tmp], replicas: 0}, {names: [train-xxxxx-extended-resources-xxxxx], replicas: 0}]
  - name: workspaces
    object:
      apiVersion: tekton.dev/v1
      kind: PipelineRun
      metadata: {generateName: build-}
      spec:
        workspaces:
          - {name: source, volumeClaimTemplate: {spec: {storageClassName: fast}}}
          - {name: cache, volumeClaimTemplate: {metadata: {name: cache}, spec: {}}}
          - {name: settings, configMap: {name: settings}}
    claims: [{names: [pvc-xxxxxxxxxx], spec: {storageClassName: fast}}, {names: [cache-xxxxxxxxxx]}]
