apiVersion: review.claimcheck.dev/v1alpha1
kind: DeviceClassReview
metadata:
  name: gpus
  namespace: shop
spec:
  classNames: [solar-gpu, wind-gpu]
