apiVersion: review.claimcheck.dev/v1alpha1
kind: StorageAccessReview
metadata:
  name: orders
  namespace: shop
spec:
  claim:
    metadata: {name: orders}
    spec: {volumeName: pv-17, storageClassName: standard}
