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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: claimcheck-metrics
  labels:
    {{- include "claimcheck.labels" . | nindent 4 }}
rules:
  - {nonResourceURLs: [/metrics], verbs: [get]}
