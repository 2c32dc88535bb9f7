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
  - {apiGroups: [review.claimcheck.dev], resources: [storageaccessreviews, deviceclassreviews, claimsetreviews], verbs: [create]}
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
  - {apiGroups: [review.claimcheck.dev], resources: [storageaccessreviews, deviceclassreviews, claimsetreviews], verbs: [create, inspect]}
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
        app.kubernetes.io/version: "v0.1.0"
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
      expression: "request.operation == 'CREATE' ? has(object.spec.selector) || has(object.spec.volumeName) || !has(object.spec.storageClassName) || !object.metadata.?managedFields.orValue([]).exists(m, m.?fieldsV1[?'f:spec'][?'f:storageClassName'].hasValue()) : object.spec.?selector != oldObject.spec.?selector || !has(object.spec.storageClassName) && has(oldObject.spec.storageClassName)"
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
      expression: "request.operation == 'CREATE' || !(object.spec.?volumeName == oldObject.spec.?volumeName && (has(oldObject.metadata.deletionTimestamp) || has(oldObject.spec.volumeName) && oldObject.?status.?phase.orValue('') == 'Bound')) && (has(object.spec.volumeName) && request.?subResource.orValue('') == '' || object.spec.?storageClassName != oldObject.spec.?storageClassName || object.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class'] != oldObject.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class'])"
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
