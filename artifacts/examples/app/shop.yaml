# An application with three claims: one written out, one that a StatefulSet implies, and a GPU.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: uploads
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 5Gi}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      containers:
        - {name: db, image: postgres}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        storageClassName: premium
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: recommender
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly: {deviceClassName: solar-gpu}
