apiVersion: v1
kind: Namespace
metadata: {name: velero}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: change-storage-class
  namespace: velero
  labels: {velero.io/plugin-config: "", velero.io/change-storage-class: RestoreItemAction}
data: {premium: standard}
