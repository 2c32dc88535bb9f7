# What the plugin needs beyond a restore's own permissions. A default Velero is cluster-admin and
# has all this. For OADP, change the namespace to openshift-adp.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: claimcheck-velero
rules:
  - {apiGroups: [review.claimcheck.dev], resources: [storageaccessreviews, deviceclassreviews, claimsetreviews], verbs: [create, inspect]}
  - {apiGroups: [""], resources: [persistentvolumes, persistentvolumeclaims], verbs: [get]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceclaimtemplates], verbs: [get]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get]}
  - {apiGroups: [resource.k8s.io], resources: [deviceclasses], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: claimcheck-velero
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: claimcheck-velero}
subjects:
  - {kind: ServiceAccount, name: velero, namespace: velero}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: claimcheck-velero
  namespace: velero
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [list]}
  # To read how the backup's volumes were saved.
  - {apiGroups: [velero.io], resources: [backups, backupstoragelocations], verbs: [get]}
  - {apiGroups: [velero.io], resources: [downloadrequests], verbs: [create, get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: claimcheck-velero
  namespace: velero
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: claimcheck-velero}
subjects:
  - {kind: ServiceAccount, name: velero, namespace: velero}
