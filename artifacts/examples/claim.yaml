apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: orders
  namespace: shop
spec:
  volumeName: pv-17
  storageClassName: standard
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
