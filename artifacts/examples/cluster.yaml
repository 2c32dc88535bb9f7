# A small shared cluster: two Tenants, their namespaces and volumes, and some classes.
apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata:
  name: solar
spec:
  owners:
    - {kind: User, name: alice}
  storageClasses:
    default: standard
  rules:
    - enforce:
        action: allow
        devices:
          classes:
            - exp: "^{{ .tenant.metadata.name }}-"
---
apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata:
  name: wind
spec:
  owners:
    - {kind: User, name: bob}
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: {capsule.clastix.io/tenant: solar}
---
apiVersion: v1
kind: Namespace
metadata:
  name: turbines
  labels: {capsule.clastix.io/tenant: wind}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: alice-edits, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: alice}
---
apiVersion: v1
kind: Namespace
metadata:
  name: warehouse
  labels: {capsule.clastix.io/tenant: solar}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: alice-edits, namespace: warehouse}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: alice}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: storage, namespace: warehouse}
spec:
  hard: {requests.storage: 100Gi}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: standard}
provisioner: disks.example.com
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: premium, labels: {tier: gold}}
provisioner: disks.example.com
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: solar-gpu}
spec: {}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: wind-gpu, labels: {tier: gold}}
spec: {}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: pv-16
  labels: {capsule.clastix.io/tenant: solar}
spec:
  storageClassName: standard
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disks.example.com, volumeHandle: disk-16}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: pv-17
  labels: {capsule.clastix.io/tenant: wind}
spec:
  storageClassName: standard
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disks.example.com, volumeHandle: disk-17}
---
# This one is nobody's yet. An import job has filled it.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: pv-18
  labels: {pool: imports}
spec:
  storageClassName: standard
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disks.example.com, volumeHandle: disk-18}
  claimRef: {namespace: default, name: import}
