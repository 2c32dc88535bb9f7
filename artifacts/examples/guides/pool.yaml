apiVersion: v1
kind: PersistentVolume
metadata:
  name: scratch-1
  labels: {pool: scratch}
spec:
  storageClassName: standard
  capacity: {storage: 50Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disks.example.com, volumeHandle: scratch-1}
---
apiVersion: policy.claimcheck.dev/v1alpha1
kind: ClaimPolicy
metadata: {name: scratch-pool}
spec:
  tenantSelector: {}
  tenantNames: [solar]
  rules:
    - enforce:
        action: allow
        storage:
          volumes: [{name: scratch, selector: {matchLabels: {pool: scratch}}}]
