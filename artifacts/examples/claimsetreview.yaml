apiVersion: review.claimcheck.dev/v1alpha1
kind: ClaimSetReview
metadata:
  namespace: warehouse
spec:
  outlook: true
  items:
    - storage:
        claim: {spec: {resources: {requests: {storage: 60Gi}}}}
    - storage:
        claim: {spec: {resources: {requests: {storage: 60Gi}}}}
