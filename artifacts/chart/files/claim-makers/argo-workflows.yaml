apiVersion: claimcheck.dev/v1alpha1
kind: ClaimMaker
metadata: {name: argo-workflows}
spec:
  kinds:
    - {group: argoproj.io, kind: Workflow, resource: workflows, versions: [v1alpha1]}
    - {group: argoproj.io, kind: CronWorkflow, resource: cronworkflows, versions: [v1alpha1]}
    - {group: argoproj.io, kind: WorkflowTemplate, resource: workflowtemplates, versions: [v1alpha1]}
    - {group: argoproj.io, kind: ClusterWorkflowTemplate, resource: clusterworkflowtemplates, versions: [v1alpha1], clusterScoped: true}
  creator: system:serviceaccount:argo:argo
  matchCondition: >-
    [object.spec.?workflowSpec.orValue(object.spec)].exists(flow, has(flow.volumeClaimTemplates) ||
    ([flow] + flow.?templates.orValue([])).exists(pod, $podClaims))
  variables:
    - {name: flow, expression: "object.spec.?workflowSpec.orValue(object.spec)"}
    - name: template
      reference:
        kind: "variables.flow.?workflowTemplateRef.?clusterScope.orValue(false) ? 'ClusterWorkflowTemplate' : 'WorkflowTemplate'"
        name: variables.flow.?workflowTemplateRef.?name.orValue('')
    # A ClusterWorkflowTemplate is in no namespace, so it is judged with the workflows that use it.
    - {name: specs, expression: "object.kind == 'ClusterWorkflowTemplate' ? [] : [variables.flow, ?variables.template.?spec]"}
    - {name: run, expression: "object.metadata.name + (object.kind == 'Workflow' ? '' : '-xxxxx')"}
  claims:
    - forEach: variables.specs.filter(spec, has(spec.volumeClaimTemplates))[?0].?volumeClaimTemplates.orValue([])
      name: variables.run + '-' + item.metadata.name
      replicas: "object.kind == 'WorkflowTemplate' ? 0 : 1"
      fields: {metadata: item.metadata, spec: "item.?spec"}
  pods:
    # Which steps run at the same time cannot be told, so only policy judges their claims.
    - forEach: variables.specs.map(spec, [spec] + spec.?templates.orValue([])).flatten()
      when: >-
        ['volumes', 'resourceClaims', 'containerSet', 'sidecars', 'initContainers'].exists(key, key in item) ||
        [?item.?container, ?item.?script].exists(step, has(step.resources))
      name: variables.run + '-xxxxx'
      replicas: "0"
      fields:
        spec.volumes: item.?volumes
        spec.resourceClaims: item.?resourceClaims
        spec.containers: >-
          ([?item.?container, ?item.?script] + item.?containerSet.?containers.orValue([]) + item.?sidecars.orValue([]) + item.?initContainers.orValue([])).
          map(step, {'resources': step.?resources.orValue({})})
  unforeseen:
    - when: object.kind == 'ClusterWorkflowTemplate' && has(object.spec.volumeClaimTemplates)
      message: it is in no namespace, so its claims are judged only with a Workflow that uses it
    - when: >-
        variables.specs.exists(spec, spec.?templates.orValue([]).exists(step,
        step.?resource.?action.orValue('') in ['create', 'apply'] && step.resource.?manifest.orValue('').contains('Claim')))
      message: a step creates an object that seems to claim something
    - when: >-
        variables.specs.exists(spec, ([spec] + spec.?templates.orValue([])).exists(step,
        ['Claim', 'ephemeral', '/'].exists(word, step.?podSpecPatch.orValue('').contains(word))))
      message: a podSpecPatch seems to ask for storage or devices
tests:
  - name: a container set
    object:
      apiVersion: argoproj.io/v1alpha1
      kind: Workflow
      metadata: {name: train}
      spec:
        volumeClaimTemplates: [{metadata: {name: a, annotations: {volume.beta.kubernetes.io/storage-class: "{{workflow.parameters.class}}"}}, spec: {}}]
        templates: [{name: a, volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {spec: {}}}}], containerSet: {containers: [{resources: {limits: {deviceclass.resource.kubernetes.io/gpu: 1}}}]}}]
    claims: [{names: [train-xxxxx-tmp], replicas: 0}, {names: [train-xxxxx-extended-resources-xxxxx], replicas: 0}]
    unforeseen: true
  - name: a template's claims
    object:
      apiVersion: argoproj.io/v1alpha1
      kind: Workflow
      metadata: {generateName: build-}
      spec: {workflowTemplateRef: {name: build}}
    others:
      - apiVersion: argoproj.io/v1alpha1
        kind: WorkflowTemplate
        metadata: {name: build}
        spec:
          volumeClaimTemplates: [{metadata: {name: work}, spec: {storageClassName: fast}}]
          templates: [{name: step, volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {spec: {}}}}]}]
    claims:
      - {names: [build-xxxxx-work], spec: {storageClassName: fast}}
      - {names: [build-xxxxx-xxxxx-tmp], replicas: 0}
  - name: a template that cannot be read
    object: {apiVersion: argoproj.io/v1alpha1, kind: Workflow, metadata: {name: build}, spec: {workflowTemplateRef: {name: build}}}
    claims: []
    unforeseen: true
  - name: a parameter
    object:
      apiVersion: argoproj.io/v1alpha1
      kind: CronWorkflow
      metadata: {name: nightly}
      spec:
        workflowSpec:
          volumeClaimTemplates:
            - {metadata: {name: work}, spec: {storageClassName: "{{workflow.parameters.class}}"}}
            - {metadata: {name: logs, labels: {run: "{{workflow.name}}"}}, spec: {}}
    claims: [{names: [nightly-xxxxx-logs]}]
    unforeseen: true
