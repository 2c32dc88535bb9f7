# Rendered from artifacts/chart by hack/update-manifests.sh. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: claimcheck-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: claimcheck
  namespace: claimcheck-system
  labels:
    app.kubernetes.io/name: claimcheck
    app.kubernetes.io/version: "v0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: claimcheck
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: claimcheck
  namespace: claimcheck-system
  labels:
    app.kubernetes.io/name: claimcheck
    app.kubernetes.io/version: "v0.1.0"
---
# The server fills this in: the key of the webhooks' paths and, without cert-manager, the certificate.
apiVersion: v1
kind: Secret
metadata:
  name: claimcheck
  namespace: claimcheck-system
  labels:
    app.kubernetes.io/name: claimcheck
    app.kubernetes.io/version: "v0.1.0"
    velero.io/exclude-from-backup: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: claimcheck-server
  labels:
    app.kubernetes.io/name: claimcheck
    app.kubernetes.io/version: "v0.1.0"
rules:
  # What a verdict reads.
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [persistentvolumes, persistentvolumeclaims], verbs: [get]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get, list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [deviceclasses], verbs: [get, list, watch]}
  - {apiGroups: [capsule.clastix.io], resources: [tenants, capsuleconfigurations], verbs: [get, list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattributesclasses], verbs: [get]}
  - {apiGroups: [policy.claimcheck.dev], resources: [claimpolicies], verbs: [get, list, watch]}
  - {apiGroups: [policy.claimcheck.dev], resources: [claimpolicies/status], verbs: [patch]}
  # What only a review reads, to forecast Kubernetes' own admission and the outlook.
  - {apiGroups: [""], resources: [resourcequotas, limitranges, persistentvolumes, nodes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list]}
  - {apiGroups: [resource.k8s.io], resources: [resourceslices, resourceclaims], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaimtemplates], verbs: [list]}
  - {apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshots], verbs: [get]}
  # To see what Capsule does here.
  - {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], verbs: [list, watch]}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [tenants.capsule.clastix.io]
    verbs: [get, list, watch]
  - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  # To label volumes, and to hold them.
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [patch]}
  # To see which claims wait for a volume, and to have the binder look at one again.
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [watch, patch]}
  # The webhooks' paths and the CA bundles.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [claimcheck]
    verbs: [get, list, watch, patch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1alpha1.review.claimcheck.dev]
    verbs: [get, patch]
---
# Whoever may edit a namespace may ask about themselves there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: claimcheck-review
  labels:
    app.kubernetes.io/name: claimcheck
    app.kubernetes.io/version: "v0.1.0"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - {apiGroups: [review.claimcheck.dev], resources: [storageaccessreviews, deviceclassreviews, claimsetreviews, claimoptionsreviews], verbs: [create]}
---
# "inspect" reveals any Tenant's rules and any volume's owner. It counts only in a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: claimcheck-inspect
  labels:
    app.kubernetes.io/name: claimcheck
    app.kubernetes.io/version: "v0.1.0"
rules:
  - {apiGroups: [review.claimcheck.dev], resources: [storageaccessreviews, deviceclassreviews, claimsetreviews, claimoptionsreviews], verbs: [create, inspect]}
  # What the plugin's audit, diff and who-can read of the same.
  - {apiGroups: [capsule.clastix.io], resources: [tenants, capsuleconfigurations], verbs: [list]}
  - {apiGroups: [policy.claimcheck.dev], resources: [claimpolicies], verbs: [list]}
  - {apiGroups: [""], resources: [namespaces, persistentvolumes], verbs: [list]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses, volumeattributesclasses], verbs: [list]}
  - {apiGroups: [resource.k8s.io], resources: [deviceclasses], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: claimcheck-metrics
  labels:
    app.kubernetes.io/name: claimcheck
    app.kubernetes.io/version: "v0.1.0"
rules:
  - {nonResourceURLs: [/metrics], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: claimcheck-server
  labels:
    app.kubernetes.io/name: claimcheck
    app.kubernetes.io/version: "v0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "claimcheck-server"}
subjects:
  - {kind: ServiceAccount, name: claimcheck, namespace: claimcheck-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: claimcheck-auth-delegator
  labels:
    app.kubernetes.io/name: claimcheck
    app.kubernetes.io/version: "v0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
subjects:
  - {kind: ServiceAccount, name: claimcheck, namespace: claimcheck-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: claimcheck-server
  namespace: claimcheck-system
  labels:
    app.kubernetes.io/name: claimcheck
    app.kubernetes.io/version: "v0.1.0"
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [claimcheck], verbs: [get, list, watch, update, patch, create]}
  # To see whether replicas of an earlier release still serve.
  - {apiGroups: [""], resources: [pods], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: claimcheck-authentication-reader
  namespace: kube-system
  labels:
    app.kubernetes.io/name: claimcheck
    app.kubernetes.io/version: "v0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "extension-apiserver-authentication-reader"}
subjects:
  - {kind: ServiceAccount, name: claimcheck, namespace: claimcheck-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: claimcheck-server
  namespace: claimcheck-system
  labels:
    app.kubernetes.io/name: claimcheck
    app.kubernetes.io/version: "v0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "claimcheck-server"}
subjects:
  - {kind: ServiceAccount, name: claimcheck, namespace: claimcheck-system}
---
apiVersion: v1
kind: Service
metadata:
  name: claimcheck
  namespace: claimcheck-system
  labels:
    app.kubernetes.io/name: claimcheck
    app.kubernetes.io/version: "v0.1.0"
spec:
  selector:
    app.kubernetes.io/name: claimcheck
  ports:
    - name: api
      port: 443
      targetPort: api
    - name: webhook
      port: 9443
      targetPort: webhook
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: claimcheck
  namespace: claimcheck-system
  labels:
    app.kubernetes.io/name: claimcheck
    app.kubernetes.io/version: "v0.1.0"
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: claimcheck
  template:
    metadata:
      labels:
        app.kubernetes.io/name: claimcheck
        app.kubernetes.io/version: v0.1.0
      annotations:
        # The webhooks' paths get their secret once every Pod says that it can serve them.
        claimcheck.dev/secret-paths: "true"
    spec:
      serviceAccountName: claimcheck
      # No user ID is named, so that OpenShift can assign one.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: claimcheck
      containers:
        - name: claimcheck
          image: "ghcr.io/claimcheck/claimcheck:v0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - --namespace=claimcheck-system
            - --logging-format=json
            - "--capsule-configuration=default"
            - "--capsule-controller=system:serviceaccount:capsule-system:capsule"
            - --certificate-lifetime=2160h
          env:
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: "1"}
          ports:
            - {name: api, containerPort: 8443}
            - {name: webhook, containerPort: 9443}
          startupProbe:
            httpGet: {path: /livez, port: api, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /livez, port: api, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: api, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.review.claimcheck.dev
  labels:
    app.kubernetes.io/name: claimcheck
    app.kubernetes.io/version: "v0.1.0"
    velero.io/exclude-from-backup: "true"
spec:
  group: review.claimcheck.dev
  version: v1alpha1
  groupPriorityMinimum: 100
  versionPriority: 100
  service:
    name: claimcheck
    namespace: claimcheck-system
    port: 443
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: claimcheck
  labels:
    app.kubernetes.io/name: claimcheck
    app.kubernetes.io/version: "v0.1.0"
    velero.io/exclude-from-backup: "true"
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
- name: persistentvolumeclaims.mutate.claimcheck.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: claimcheck
      namespace: claimcheck-system
      port: 9443
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  reinvocationPolicy: IfNeeded
  namespaceSelector:
    matchExpressions:
      - {key: capsule.clastix.io/tenant, operator: Exists}
  rules:
    - apiGroups: [""]
      apiVersions: ["v1"]
      operations: ["CREATE","UPDATE"]
      scope: "*"
      resources: [persistentvolumeclaims]
  matchConditions:
    - name: can-matter
      expression: "request.operation == 'CREATE' ? false || has(object.spec.selector) || has(object.spec.volumeName) || !has(object.spec.storageClassName) || !object.metadata.?managedFields.orValue([]).exists(m, m.?fieldsV1[?'f:spec'][?'f:storageClassName'].hasValue()) : object.spec.?selector != oldObject.spec.?selector || has(oldObject.spec.storageClassName) && object.spec.?storageClassName != oldObject.spec.?storageClassName && (false || !has(object.spec.storageClassName))"
- name: resourceclaims.mutate.claimcheck.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: claimcheck
      namespace: claimcheck-system
      port: 9443
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  reinvocationPolicy: IfNeeded
  namespaceSelector:
    matchExpressions:
      - {key: capsule.clastix.io/tenant, operator: Exists}
  rules:
    - apiGroups: ["resource.k8s.io"]
      apiVersions: ["v1","v1beta2"]
      operations: ["CREATE","UPDATE"]
      scope: "*"
      resources: [resourceclaims]
  matchConditions:
    - name: can-matter
      expression: "object.spec.?devices.?requests.orValue(null) != null && object.spec.devices.requests.exists(r, has(r.exactly) && r.exactly.?deviceClassName.orValue('') == '' || r.?firstAvailable.orValue([]).exists(a, a.?deviceClassName.orValue('') == ''))"
- name: resourceclaimtemplates.mutate.claimcheck.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: claimcheck
      namespace: claimcheck-system
      port: 9443
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  reinvocationPolicy: IfNeeded
  namespaceSelector:
    matchExpressions:
      - {key: capsule.clastix.io/tenant, operator: Exists}
  rules:
    - apiGroups: ["resource.k8s.io"]
      apiVersions: ["v1","v1beta2"]
      operations: ["CREATE","UPDATE"]
      scope: "*"
      resources: [resourceclaimtemplates]
  matchConditions:
    - name: can-matter
      expression: "object.spec.?spec.?devices.?requests.orValue(null) != null && object.spec.spec.devices.requests.exists(r, has(r.exactly) && r.exactly.?deviceClassName.orValue('') == '' || r.?firstAvailable.orValue([]).exists(a, a.?deviceClassName.orValue('') == ''))"
- name: unlabelled.persistentvolumes.mutate.claimcheck.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: claimcheck
      namespace: claimcheck-system
      port: 9443
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 2
  reinvocationPolicy: IfNeeded
  objectSelector:
    matchExpressions:
      - {key: capsule.clastix.io/tenant, operator: DoesNotExist}
  rules:
    - apiGroups: [""]
      apiVersions: ["v1"]
      operations: ["UPDATE"]
      scope: "*"
      resources: [persistentvolumes]
  matchConditions:
    - name: can-matter
      expression: "[object, oldObject].exists(o, has(o.spec.claimRef) && o.spec.claimRef.?namespace.orValue('') != 'claimcheck.dev') && (has(object.spec.claimRef) != has(oldObject.spec.claimRef) || ['namespace', 'name', 'uid'].exists(key, object.spec.?claimRef[?key] != oldObject.spec.?claimRef[?key])) || request.userInfo.username == \"system:serviceaccount:capsule-system:capsule\" && object.metadata.?labels[?'capsule.clastix.io/tenant'] != oldObject.metadata.?labels[?'capsule.clastix.io/tenant']"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: claimcheck
  labels:
    app.kubernetes.io/name: claimcheck
    app.kubernetes.io/version: "v0.1.0"
    velero.io/exclude-from-backup: "true"
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
- name: claimpolicies.validate.claimcheck.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: claimcheck
      namespace: claimcheck-system
      port: 9443
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  rules:
    - apiGroups: ["policy.claimcheck.dev"]
      apiVersions: ["v1alpha1"]
      operations: ["CREATE","UPDATE"]
      scope: "*"
      resources: [claimpolicies]
  matchConditions:
    - name: can-matter
      expression: "request.operation == 'CREATE' || object.spec != oldObject.spec"
- name: namespaces.validate.claimcheck.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: claimcheck
      namespace: claimcheck-system
      port: 9443
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  objectSelector:
    matchExpressions:
      - {key: capsule.clastix.io/tenant, operator: Exists}
  rules:
    - apiGroups: [""]
      apiVersions: ["v1"]
      operations: ["CREATE","UPDATE"]
      scope: "*"
      resources: [namespaces, namespaces/status, namespaces/finalize]
  matchConditions:
    - name: can-matter
      expression: "request.operation == 'CREATE' || object.metadata.?labels != oldObject.metadata.?labels"
- name: persistentvolumeclaims.validate.claimcheck.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: claimcheck
      namespace: claimcheck-system
      port: 9443
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
      - {key: capsule.clastix.io/tenant, operator: Exists}
  rules:
    - apiGroups: [""]
      apiVersions: ["v1"]
      operations: ["CREATE","UPDATE"]
      scope: "*"
      resources: [persistentvolumeclaims, persistentvolumeclaims/status]
  matchConditions:
    - name: can-matter
      expression: "request.operation == 'CREATE' || !(object.spec.?volumeName == oldObject.spec.?volumeName && (has(oldObject.metadata.deletionTimestamp) || has(oldObject.spec.volumeName) && oldObject.?status.?phase.orValue('') == 'Bound')) && has(object.spec.volumeName) && request.?subResource.orValue('') == '' || object.spec.?storageClassName != oldObject.spec.?storageClassName || object.spec.?volumeAttributesClassName != oldObject.spec.?volumeAttributesClassName || object.spec.?resources.?requests[?'storage'] != oldObject.spec.?resources.?requests[?'storage'] || object.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class'] != oldObject.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class']"
- name: persistentvolumes.validate.claimcheck.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: claimcheck
      namespace: claimcheck-system
      port: 9443
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  objectSelector:
    matchExpressions:
      - {key: capsule.clastix.io/tenant, operator: Exists}
  rules:
    - apiGroups: [""]
      apiVersions: ["v1"]
      operations: ["UPDATE"]
      scope: "*"
      resources: [persistentvolumes]
  matchConditions:
    - name: can-matter
      expression: "[object, oldObject].exists(o, has(o.spec.claimRef) && o.spec.claimRef.?namespace.orValue('') != 'claimcheck.dev') && (has(object.spec.claimRef) != has(oldObject.spec.claimRef) || ['namespace', 'name', 'uid'].exists(key, object.spec.?claimRef[?key] != oldObject.spec.?claimRef[?key])) || request.userInfo.username == \"system:serviceaccount:capsule-system:capsule\" && object.metadata.?labels[?'capsule.clastix.io/tenant'] != oldObject.metadata.?labels[?'capsule.clastix.io/tenant']"
- name: resourceclaims.validate.claimcheck.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: claimcheck
      namespace: claimcheck-system
      port: 9443
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
      - {key: capsule.clastix.io/tenant, operator: Exists}
  rules:
    - apiGroups: ["resource.k8s.io"]
      apiVersions: ["v1","v1beta2"]
      operations: ["CREATE"]
      scope: "*"
      resources: [resourceclaims]
- name: resourceclaimtemplates.validate.claimcheck.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: claimcheck
      namespace: claimcheck-system
      port: 9443
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
      - {key: capsule.clastix.io/tenant, operator: Exists}
  rules:
    - apiGroups: ["resource.k8s.io"]
      apiVersions: ["v1","v1beta2"]
      operations: ["CREATE"]
      scope: "*"
      resources: [resourceclaimtemplates]
- name: tenants.validate.claimcheck.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: claimcheck
      namespace: claimcheck-system
      port: 9443
  failurePolicy: Fail
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  rules:
    - apiGroups: ["capsule.clastix.io"]
      apiVersions: ["v1beta2"]
      operations: ["CREATE","UPDATE"]
      scope: "*"
      resources: [tenants]
  matchConditions:
    - name: can-matter
      expression: "[object, oldObject].exists(o, o != null && has(o.spec) && o.spec.exists(key, !(key in ['owners', 'additionalRoleBindings', 'containerRegistries', 'cordoned', 'data', 'forceTenantPrefix', 'gatewayOptions', 'imagePullPolicies', 'ingressOptions', 'limitRanges', 'namespaceOptions', 'networkPolicies', 'nodeSelector', 'permissions', 'podOptions', 'preventDeletion', 'priorityClasses', 'resourceQuotas', 'runtimeClasses', 'serviceOptions']) && (request.operation == 'CREATE' || object.?spec[?key] != oldObject.?spec[?key])))"
- name: workloads.warn.claimcheck.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: claimcheck
      namespace: claimcheck-system
      port: 9443
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: None
  timeoutSeconds: 2
  namespaceSelector:
    matchExpressions:
      - {key: capsule.clastix.io/tenant, operator: Exists}
  rules:
    - {"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE"],"resources":["pods"],"scope":"Namespaced"}
    - {"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE","UPDATE"],"resources":["replicationcontrollers"],"scope":"Namespaced"}
    - {"apiGroups":["apps"],"apiVersions":["v1"],"operations":["CREATE","UPDATE"],"resources":["statefulsets","deployments","replicasets","daemonsets"],"scope":"Namespaced"}
    - {"apiGroups":["batch"],"apiVersions":["v1"],"operations":["CREATE","UPDATE"],"resources":["jobs","cronjobs"],"scope":"Namespaced"}
    - {"apiGroups":["argoproj.io"],"apiVersions":["v1alpha1"],"operations":["CREATE","UPDATE"],"resources":["rollouts"],"scope":"Namespaced"}
    - {"apiGroups":["argoproj.io"],"apiVersions":["v1alpha1"],"operations":["CREATE","UPDATE"],"resources":["workflows"],"scope":"Namespaced"}
    - {"apiGroups":["argoproj.io"],"apiVersions":["v1alpha1"],"operations":["CREATE","UPDATE"],"resources":["cronworkflows"],"scope":"Namespaced"}
    - {"apiGroups":["argoproj.io"],"apiVersions":["v1alpha1"],"operations":["CREATE","UPDATE"],"resources":["workflowtemplates"],"scope":"Namespaced"}
    - {"apiGroups":["postgresql.cnpg.io"],"apiVersions":["v1"],"operations":["CREATE","UPDATE"],"resources":["clusters"],"scope":"Namespaced"}
    - {"apiGroups":["elasticsearch.k8s.elastic.co"],"apiVersions":["v1"],"operations":["CREATE","UPDATE"],"resources":["elasticsearches"],"scope":"Namespaced"}
    - {"apiGroups":["jobset.x-k8s.io"],"apiVersions":["v1alpha2"],"operations":["CREATE","UPDATE"],"resources":["jobsets"],"scope":"Namespaced"}
    - {"apiGroups":["ray.io"],"apiVersions":["v1"],"operations":["CREATE","UPDATE"],"resources":["rayclusters"],"scope":"Namespaced"}
    - {"apiGroups":["ray.io"],"apiVersions":["v1"],"operations":["CREATE","UPDATE"],"resources":["rayjobs"],"scope":"Namespaced"}
    - {"apiGroups":["ray.io"],"apiVersions":["v1"],"operations":["CREATE","UPDATE"],"resources":["rayservices"],"scope":"Namespaced"}
    - {"apiGroups":["cdi.kubevirt.io"],"apiVersions":["v1beta1"],"operations":["CREATE","UPDATE"],"resources":["datavolumes"],"scope":"Namespaced"}
    - {"apiGroups":["kubevirt.io"],"apiVersions":["v1","v1alpha3"],"operations":["CREATE","UPDATE"],"resources":["virtualmachines"],"scope":"Namespaced"}
    - {"apiGroups":["leaderworkerset.x-k8s.io"],"apiVersions":["v1"],"operations":["CREATE","UPDATE"],"resources":["leaderworkersets"],"scope":"Namespaced"}
    - {"apiGroups":["monitoring.coreos.com"],"apiVersions":["v1"],"operations":["CREATE","UPDATE"],"resources":["prometheuses"],"scope":"Namespaced"}
    - {"apiGroups":["monitoring.coreos.com"],"apiVersions":["v1alpha1"],"operations":["CREATE","UPDATE"],"resources":["prometheusagents"],"scope":"Namespaced"}
    - {"apiGroups":["monitoring.coreos.com"],"apiVersions":["v1"],"operations":["CREATE","UPDATE"],"resources":["alertmanagers"],"scope":"Namespaced"}
    - {"apiGroups":["monitoring.coreos.com"],"apiVersions":["v1"],"operations":["CREATE","UPDATE"],"resources":["thanosrulers"],"scope":"Namespaced"}
    - {"apiGroups":["kafka.strimzi.io"],"apiVersions":["v1","v1beta2"],"operations":["CREATE","UPDATE"],"resources":["kafkanodepools"],"scope":"Namespaced"}
    - {"apiGroups":["kafka.strimzi.io"],"apiVersions":["v1","v1beta2"],"operations":["CREATE","UPDATE"],"resources":["kafkas"],"scope":"Namespaced"}
    - {"apiGroups":["tekton.dev"],"apiVersions":["v1","v1beta1"],"operations":["CREATE","UPDATE"],"resources":["pipelineruns"],"scope":"Namespaced"}
    - {"apiGroups":["tekton.dev"],"apiVersions":["v1","v1beta1"],"operations":["CREATE","UPDATE"],"resources":["taskruns"],"scope":"Namespaced"}
  matchConditions:
    - name: by-a-user
      expression: "!object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))"
    - name: changes
      expression: "has(object.spec) && (request.operation == 'CREATE' || object.?spec != oldObject.?spec)"
    - name: has-claims
      expression: "!(request.resource.group in ['', 'apps', 'batch']) || has(object.spec.volumeClaimTemplates) || [object.spec.?jobTemplate.?spec.orValue(object.spec).?template.?spec.orValue(object.spec)].exists(pod, (pod.?volumes.orValue([]).exists(volume, has(volume.ephemeral)) || pod.?resourceClaims.orValue([]).exists(claim, has(claim.resourceClaimTemplateName)) || (pod.?containers.orValue([]) + pod.?initContainers.orValue([])).exists(container, container.?resources.?limits.orValue({}).exists(name, name.contains('/')))))"
    - name: "claimcheck.dev/argo-rollouts"
      expression: "!(request.resource.resource + '.' + request.resource.group in [\"rollouts.argoproj.io\"]) || ([?object.spec.?template.?spec].exists(pod, (pod.?volumes.orValue([]).exists(volume, has(volume.ephemeral)) || pod.?resourceClaims.orValue([]).exists(claim, has(claim.resourceClaimTemplateName)) || (pod.?containers.orValue([]) + pod.?initContainers.orValue([])).exists(container, container.?resources.?limits.orValue({}).exists(name, name.contains('/'))))))"
    - name: "claimcheck.dev/argo-workflows"
      expression: "!(request.resource.resource + '.' + request.resource.group in [\"workflows.argoproj.io\",\"cronworkflows.argoproj.io\",\"workflowtemplates.argoproj.io\",\"clusterworkflowtemplates.argoproj.io\"]) || ([object.spec.?workflowSpec.orValue(object.spec)].exists(flow, has(flow.volumeClaimTemplates) || ([flow] + flow.?templates.orValue([])).exists(pod, (pod.?volumes.orValue([]).exists(volume, has(volume.ephemeral)) || pod.?resourceClaims.orValue([]).exists(claim, has(claim.resourceClaimTemplateName)) || (pod.?containers.orValue([]) + pod.?initContainers.orValue([])).exists(container, container.?resources.?limits.orValue({}).exists(name, name.contains('/')))))))"
    - name: "claimcheck.dev/jobset"
      expression: "!(request.resource.resource + '.' + request.resource.group in [\"jobsets.jobset.x-k8s.io\"]) || (has(object.spec.volumeClaimPolicies) || object.spec.replicatedJobs.map(jobs, jobs.template.spec.template.spec).exists(pod, (pod.?volumes.orValue([]).exists(volume, has(volume.ephemeral)) || pod.?resourceClaims.orValue([]).exists(claim, has(claim.resourceClaimTemplateName)) || (pod.?containers.orValue([]) + pod.?initContainers.orValue([])).exists(container, container.?resources.?limits.orValue({}).exists(name, name.contains('/'))))))"
    - name: "claimcheck.dev/kuberay"
      expression: "!(request.resource.resource + '.' + request.resource.group in [\"rayclusters.ray.io\",\"rayjobs.ray.io\",\"rayservices.ray.io\"]) || ([object.spec, ?object.spec.?rayClusterSpec, ?object.spec.?rayClusterConfig].exists(cluster, cluster.?gcsFaultToleranceOptions.?backend.hasValue() || ([?cluster.?headGroupSpec] + cluster.?workerGroupSpecs.orValue([])).map(group, group.template.spec).exists(pod, (pod.?volumes.orValue([]).exists(volume, has(volume.ephemeral)) || pod.?resourceClaims.orValue([]).exists(claim, has(claim.resourceClaimTemplateName)) || (pod.?containers.orValue([]) + pod.?initContainers.orValue([])).exists(container, container.?resources.?limits.orValue({}).exists(name, name.contains('/')))))))"
    - name: "claimcheck.dev/kubevirt"
      expression: "!(request.resource.resource + '.' + request.resource.group in [\"datavolumes.cdi.kubevirt.io\",\"virtualmachines.kubevirt.io\"]) || (!has(object.spec.template) || has(object.spec.dataVolumeTemplates) || has(object.spec.template.spec.resourceClaims))"
    - name: "claimcheck.dev/leaderworkerset"
      expression: "!(request.resource.resource + '.' + request.resource.group in [\"leaderworkersets.leaderworkerset.x-k8s.io\"]) || ([object.spec.leaderWorkerTemplate].exists(group, has(group.volumeClaimTemplates) || [?group.?leaderTemplate.?spec, ?group.?workerTemplate.?spec].exists(pod, (pod.?volumes.orValue([]).exists(volume, has(volume.ephemeral)) || pod.?resourceClaims.orValue([]).exists(claim, has(claim.resourceClaimTemplateName)) || (pod.?containers.orValue([]) + pod.?initContainers.orValue([])).exists(container, container.?resources.?limits.orValue({}).exists(name, name.contains('/')))))))"
    - name: "claimcheck.dev/prometheus-operator"
      expression: "!(request.resource.resource + '.' + request.resource.group in [\"prometheuses.monitoring.coreos.com\",\"prometheusagents.monitoring.coreos.com\",\"alertmanagers.monitoring.coreos.com\",\"thanosrulers.monitoring.coreos.com\"]) || (has(object.spec.storage) && !has(object.spec.storage.emptyDir) || [object.spec].exists(pod, (pod.?volumes.orValue([]).exists(volume, has(volume.ephemeral)) || pod.?resourceClaims.orValue([]).exists(claim, has(claim.resourceClaimTemplateName)) || (pod.?containers.orValue([]) + pod.?initContainers.orValue([])).exists(container, container.?resources.?limits.orValue({}).exists(name, name.contains('/'))))))"
    - name: "claimcheck.dev/strimzi"
      expression: "!(request.resource.resource + '.' + request.resource.group in [\"kafkanodepools.kafka.strimzi.io\",\"kafkas.kafka.strimzi.io\"]) || ([object.spec, ?object.spec.?kafka, ?object.spec.?zookeeper].exists(nodes, has(nodes.storage) && ([nodes.storage] + nodes.storage.?volumes.orValue([])).exists(disk, disk.type == 'persistent-claim')))"
    - name: "claimcheck.dev/tekton"
      expression: "!(request.resource.resource + '.' + request.resource.group in [\"pipelineruns.tekton.dev\",\"taskruns.tekton.dev\"]) || (object.spec.?workspaces.orValue([]).exists(workspace, has(workspace.volumeClaimTemplate)) || [?object.spec.?podTemplate, ?object.spec.?taskRunTemplate.?podTemplate].exists(pod, (pod.?volumes.orValue([]).exists(volume, has(volume.ephemeral)) || pod.?resourceClaims.orValue([]).exists(claim, has(claim.resourceClaimTemplateName)) || (pod.?containers.orValue([]) + pod.?initContainers.orValue([])).exists(container, container.?resources.?limits.orValue({}).exists(name, name.contains('/'))))) || [?object.spec.?taskSpec].exists(pod, (pod.?volumes.orValue([]).exists(volume, has(volume.ephemeral)) || pod.?resourceClaims.orValue([]).exists(claim, has(claim.resourceClaimTemplateName)) || (pod.?containers.orValue([]) + pod.?initContainers.orValue([])).exists(container, container.?resources.?limits.orValue({}).exists(name, name.contains('/'))))))"
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: claimcheck
  labels:
    app.kubernetes.io/name: claimcheck
    app.kubernetes.io/version: "v0.1.0"
spec:
  priorityLevelConfiguration: {name: claimcheck}
  # This comes before the schemas for all service accounts.
  matchingPrecedence: 950
  distinguisherMethod: {type: ByNamespace}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: claimcheck, namespace: claimcheck-system}
      resourceRules:
        - {verbs: ["*"], apiGroups: ["*"], resources: ["*"], clusterScope: true, namespaces: ["*"]}
---
# A tenant's request waits in kube-apiserver while claimcheck reads a volume for it. If the two
# shared a priority level, a flood of such requests would leave no place for the reads.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: claimcheck
  labels:
    app.kubernetes.io/name: claimcheck
    app.kubernetes.io/version: "v0.1.0"
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 30
    lendablePercent: 50
    limitResponse:
      type: Queue
      queuing: {queues: 16, handSize: 4, queueLengthLimit: 250}
