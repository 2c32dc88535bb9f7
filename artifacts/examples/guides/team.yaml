apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata: {name: hydro}
spec:
  owners: [{kind: User, name: carol}]
  storageClasses: {default: standard}   # the one class, which a claim gets if it names none
  deviceClasses: {allowed: [wind-gpu]}
---
apiVersion: v1
kind: Namespace
metadata:
  name: dams
  labels: {capsule.clastix.io/tenant: hydro}   # this label makes the namespace the Tenant's
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: carol-edits, namespace: dams}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: carol}]
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: storage, namespace: dams}
spec:
  hard: {requests.storage: 500Gi}
