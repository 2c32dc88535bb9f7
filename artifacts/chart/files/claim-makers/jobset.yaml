apiVersion: claimcheck.dev/v1alpha1
kind: ClaimMaker
metadata: {name: jobset}
spec:
  kinds: [{group: jobset.x-k8s.io, kind: JobSet, resource: jobsets, versions: [v1alpha2]}]
  creator: system:serviceaccount:jobset-system:jobset-controller-manager
  matchCondition: "has(object.spec.volumeClaimPolicies) || object.spec.replicatedJobs.map(jobs, jobs.template.spec.template.spec).exists(pod, $podClaims)"
  claims:
    - forEach: object.spec.?volumeClaimPolicies.orValue([]).map(policy, policy.?templates.orValue([])).flatten()
      name: item.metadata.name + '-' + object.metadata.name
      fields: {metadata: item.metadata, spec: "item.?spec"}
  pods:
    - forEach: object.spec.?replicatedJobs.orValue([])
      name: object.metadata.name + '-' + item.name + '-xxxxx'
      replicas: >-
        item.?replicas.orValue(1) * [item.template.spec.?parallelism.orValue(1), ?item.template.spec.?completions].min()
      fields: {spec: item.template.spec.template.spec}
tests:
  - name: jobs times their Pods, and a shared volume
    object:
      apiVersion: jobset.x-k8s.io/v1alpha2
      kind: JobSet
      metadata: {name: train}
      spec:
        volumeClaimPolicies: [{templates: [{metadata: {name: model}, spec: {storageClassName: nfs}}]}]
        replicatedJobs:
          - name: workers
            replicas: 2
            template: {spec: {parallelism: 4, completions: 3, template: {spec: {resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]}}}}
    claims: [{names: [model-train], spec: {storageClassName: nfs}}]
    templates: {gpu: 6}
