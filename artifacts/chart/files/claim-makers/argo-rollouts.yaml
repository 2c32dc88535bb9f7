apiVersion: claimcheck.dev/v1alpha1
kind: ClaimMaker
metadata: {name: argo-rollouts}
spec:
  kinds: [{group: argoproj.io, kind: Rollout, resource: rollouts, versions: [v1alpha1]}]
  matchCondition: "[?object.spec.?template.?spec].exists(pod, $podClaims)"
  variables:
    - name: workload
      reference: {kind: "object.spec.?workloadRef.?kind.orValue('')", name: "object.spec.?workloadRef.?name.orValue('')"}
  pods:
    - name: object.metadata.name + '-xxxxx-xxxxx'
      replicas: object.spec.?replicas.orValue(1)
      fields:
        spec: variables.workload.?spec.?template.or(variables.workload.?template).or(object.spec.?template).?spec
tests:
  - name: a Deployment's template
    object:
      apiVersion: argoproj.io/v1alpha1
      kind: Rollout
      metadata: {name: web}
      spec: {replicas: 3, workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
    others:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec: {replicas: 0, template: {spec: {volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {spec: {}}}}]}}}
    claims: [{names: [web-xxxxx-xxxxx-tmp], replicas: 3}]
  - name: its own template
    object:
      apiVersion: argoproj.io/v1alpha1
      kind: Rollout
      metadata: {name: web}
      spec: {template: {spec: {volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {spec: {}}}}]}}}
    claims: [{names: [web-xxxxx-xxxxx-tmp]}]
