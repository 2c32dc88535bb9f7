# What each webhook is called for. The expressions spare the calls that cannot matter, so that an
# outage blocks neither attaching nor deleting. They never decide: the engine does.
#
# A key is a resource, perhaps after a word and a dot.
#
#   tenantLabelOn  where the tenant label must be for the webhook to be called
#   unlabelled     it is called for objects without that label instead, and may fail without effect
#   namespace      the namespace that the request concerns, for a roll-out by namespace
#   $controller    in an expression, the user that Capsule's controller acts as
#   $replacesDefaultClass  in an expression, the value of capsule.replaceDefaultClass

persistentvolumeclaims:
  apiGroup: ""
  apiVersions: [v1]
  tenantLabelOn: namespace
  namespace: request.namespace
  mutate:
    operations: [CREATE, UPDATE]
    expression: >-
      request.operation == 'CREATE'
      ? $replacesDefaultClass || has(object.spec.selector) || has(object.spec.volumeName) || !has(object.spec.storageClassName) ||
      !object.metadata.?managedFields.orValue([]).exists(m, m.?fieldsV1[?'f:spec'][?'f:storageClassName'].hasValue())
      : object.spec.?selector != oldObject.spec.?selector ||
      has(oldObject.spec.storageClassName) && object.spec.?storageClassName != oldObject.spec.?storageClassName &&
      ($replacesDefaultClass || !has(object.spec.storageClassName))
  validate:
    operations: [CREATE, UPDATE]
    # The status subresource can change annotations, and one of them is a class.
    subresources: [status]
    expression: >-
      request.operation == 'CREATE' ||
      !(object.spec.?volumeName == oldObject.spec.?volumeName &&
      (has(oldObject.metadata.deletionTimestamp) ||
      has(oldObject.spec.volumeName) && oldObject.?status.?phase.orValue('') == 'Bound')) &&
      has(object.spec.volumeName) && request.?subResource.orValue('') == '' ||
      object.spec.?storageClassName != oldObject.spec.?storageClassName ||
      object.spec.?volumeAttributesClassName != oldObject.spec.?volumeAttributesClassName ||
      object.spec.?resources.?requests[?'storage'] != oldObject.spec.?resources.?requests[?'storage'] ||
      object.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class'] !=
      oldObject.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class']

resourceclaims:
  apiGroup: resource.k8s.io
  apiVersions: [v1, v1beta2]
  tenantLabelOn: namespace
  namespace: request.namespace
  mutate:
    operations: [CREATE, UPDATE]
    expression: >-
      object.spec.?devices.?requests.orValue(null) != null && object.spec.devices.requests.exists(r,
      has(r.exactly) && r.exactly.?deviceClassName.orValue('') == '' ||
      r.?firstAvailable.orValue([]).exists(a, a.?deviceClassName.orValue('') == ''))
  validate:
    operations: [CREATE]

resourceclaimtemplates:
  apiGroup: resource.k8s.io
  apiVersions: [v1, v1beta2]
  tenantLabelOn: namespace
  namespace: request.namespace
  mutate:
    operations: [CREATE, UPDATE]
    expression: >-
      object.spec.?spec.?devices.?requests.orValue(null) != null && object.spec.spec.devices.requests.exists(r,
      has(r.exactly) && r.exactly.?deviceClassName.orValue('') == '' ||
      r.?firstAvailable.orValue([]).exists(a, a.?deviceClassName.orValue('') == ''))
  validate:
    operations: [CREATE]

# Placing and lifting a hold, whose namespace is claimcheck.dev, changes nothing that is judged.
persistentvolumes:
  apiGroup: ""
  apiVersions: [v1]
  tenantLabelOn: object
  namespace: object.spec.?claimRef.?namespace.orValue('')
  mutate: &claimRefChanges
    operations: [UPDATE]
    expression: >-
      [object, oldObject].exists(o, has(o.spec.claimRef) && o.spec.claimRef.?namespace.orValue('') != 'claimcheck.dev') &&
      (has(object.spec.claimRef) != has(oldObject.spec.claimRef) ||
      ['namespace', 'name', 'uid'].exists(key, object.spec.?claimRef[?key] != oldObject.spec.?claimRef[?key])) ||
      request.userInfo.username == $controller &&
      object.metadata.?labels[?'capsule.clastix.io/tenant'] != oldObject.metadata.?labels[?'capsule.clastix.io/tenant']
  validate: *claimRefChanges

# An outage must not stop claims outside Tenants from binding. A Tenant's claim is safe all the
# same: the binder must update it too, and that is judged.
unlabelled.persistentvolumes:
  apiGroup: ""
  apiVersions: [v1]
  tenantLabelOn: object
  unlabelled: true
  namespace: object.spec.?claimRef.?namespace.orValue('')
  mutate: *claimRefChanges

namespaces:
  apiGroup: ""
  apiVersions: [v1]
  tenantLabelOn: object
  namespace: object.metadata.name
  validate:
    operations: [CREATE, UPDATE]
    subresources: [status, finalize]
    expression: request.operation == 'CREATE' || object.metadata.?labels != oldObject.metadata.?labels

tenants:
  apiGroup: capsule.clastix.io
  apiVersions: [v1beta2]
  namespace: "''"
  validate:
    operations: [CREATE, UPDATE]
    # Any key but Capsule's own may be a slip for one of ours. The CRD itself validates the owners.
    expression: >-
      [object, oldObject].exists(o, o != null && has(o.spec) && o.spec.exists(key, !(key in ['owners',
      'additionalRoleBindings', 'containerRegistries', 'cordoned', 'data', 'forceTenantPrefix', 'gatewayOptions', 'imagePullPolicies',
      'ingressOptions', 'limitRanges', 'namespaceOptions', 'networkPolicies', 'nodeSelector', 'permissions', 'podOptions',
      'preventDeletion', 'priorityClasses', 'resourceQuotas', 'runtimeClasses', 'serviceOptions']) &&
      (request.operation == 'CREATE' || object.?spec[?key] != oldObject.?spec[?key])))

claimpolicies:
  apiGroup: policy.claimcheck.dev
  apiVersions: [v1alpha1]
  namespace: "''"
  validate:
    operations: [CREATE, UPDATE]
    expression: request.operation == 'CREATE' || object.spec != oldObject.spec
