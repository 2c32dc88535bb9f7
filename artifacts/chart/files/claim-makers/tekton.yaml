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
    [?object.spec.?podTemplate, ?object.spec.?taskRunTemplate.?podTemplate].exists(pod, $podClaims)
  claims:
    - forEach: object.spec.?workspaces.orValue([])
      when: has(item.volumeClaimTemplate)
      name: item.volumeClaimTemplate.?metadata.?name.orValue('pvc') + '-xxxxxxxxxx'
      fields: {metadata: "item.volumeClaimTemplate.?metadata", spec: "item.volumeClaimTemplate.?spec"}
  pods:
    - forEach: "[?object.spec.?podTemplate, ?object.spec.?taskRunTemplate.?podTemplate]"
      name: object.metadata.name + '-pod'
      fields: {spec.volumes: "item.?volumes"}
      notes: [{when: "object.kind == 'PipelineRun'", message: "each task's Pod gets such a claim, and one was counted"}]
tests:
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
