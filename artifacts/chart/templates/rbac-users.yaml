# Whoever may edit a namespace may ask about themselves there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: claimcheck-review
  labels:
    {{- include "claimcheck.labels" . | nindent 4 }}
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
    {{- include "claimcheck.labels" . | nindent 4 }}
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
    {{- include "claimcheck.labels" . | nindent 4 }}
rules:
  - {nonResourceURLs: [/metrics], verbs: [get]}
