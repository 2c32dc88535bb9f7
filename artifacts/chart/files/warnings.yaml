# When the warning webhook is called. Each ClaimMaker in claim-makers/ adds its kinds, and its matchCondition.

rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
  - {apiGroups: [""], apiVersions: [v1], resources: [replicationcontrollers], operations: [CREATE, UPDATE], scope: Namespaced}
  - {apiGroups: [apps], apiVersions: [v1], resources: [statefulsets, deployments, replicasets, daemonsets], operations: [CREATE, UPDATE], scope: Namespaced}
  - {apiGroups: [batch], apiVersions: [v1], resources: [jobs, cronjobs], operations: [CREATE, UPDATE], scope: Namespaced}

matchConditions:
  # Nobody reads the warnings that a controller gets.
  - name: by-a-user
    expression: "!object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))"
  - name: changes
    expression: has(object.spec) && (request.operation == 'CREATE' || object.?spec != oldObject.?spec)
  - name: has-claims
    expression: >-
      !(request.resource.group in ['', 'apps', 'batch']) || has(object.spec.volumeClaimTemplates) ||
      [object.spec.?jobTemplate.?spec.orValue(object.spec).?template.?spec.orValue(object.spec)].exists(pod, $podClaims)

# What $podClaims stands for: the Pod spec in the variable pod may make claims.
podClaims: >-
  (pod.?volumes.orValue([]).exists(volume, has(volume.ephemeral)) ||
  pod.?resourceClaims.orValue([]).exists(claim, has(claim.resourceClaimTemplateName)) ||
  (pod.?containers.orValue([]) + pod.?initContainers.orValue([])).exists(container,
  container.?resources.?limits.orValue({}).exists(name, name.contains('/'))))
